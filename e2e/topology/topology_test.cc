#include <sys/stat.h>

#include "e2e/harness/scenario.h"

namespace npud::e2e {
namespace {

using testing::Eq;
using testing::HasSubstr;
using testing::IsTrue;

constexpr const char* kNodeFile = "var/lib/npud/topology/node.json";
constexpr const char* kSource = "usr/local/Ascend/driver/topo/950/atlas_950_1.json";
constexpr const char* kRackFile = "ras/cluster/super-pod-5/rack-9/topo_3.json";
constexpr const char* kRackOk = R"(npud_topology_file_ok{file="rack"})";

Json NodeFile(const Suite& suite) {
  Await("the node file", [&] { return Exists(suite.root / kNodeFile); });
  return ParseJson(ReadFile(suite.root / kNodeFile).value()).value();
}

ino_t InodeOf(const Path& path) {
  struct stat file{};
  EXPECT_EQ(stat(path.c_str(), &file), 0);
  return file.st_ino;
}

TEST(Topology, TheNodeFileDescribesEachChip) {
  Suite suite("a3");
  suite.Start();
  const Json node = NodeFile(suite);
  EXPECT_EQ(IntAt(node, "version"), 1);
  EXPECT_EQ(TextAt(node, "family"), "A3");
  EXPECT_EQ(ToJson(At(node, "superPod")), R"({"id":7,"size":384,"serverIndex":2,"rackId":null})");
  ASSERT_EQ(ItemsAt(node, "chips").size(), 16);
  EXPECT_THAT(
      ToJson(ItemsAt(node, "chips")[5]),
      testing::MatchesRegex(
          R"(\{"name":"Ascend910-5","physicalId":5,"logicId":11,"cardId":3,"deviceId":1,)"
          R"("deviceNode":"/dev/davinci5","pciAddress":"0000:..:00.0","numaNode":1,)"
          R"("cpus":"[0-9]+-[0-9]+","group":2,"ip":"192.0.2.15","superDeviceId":[0-9]+\})"));
}

TEST(Topology, EveryFamilyHasANodeFile) {
  for (const char* family : {"310", "310b", "310p", "910", "910b", "a5-card"}) {
    Suite suite(family);
    suite.Start();
    EXPECT_EQ(ItemsAt(NodeFile(suite), "chips").size(), suite.driver.chips().size()) << family;
  }
}

TEST(Topology, TheRackFileIsCopiedInOneStepAndOnlyWhenItDiffers) {
  Suite suite("a5");
  const Path target = suite.root.Write(kRackFile, "old");
  const ino_t old = InodeOf(target);
  suite.Start("topology: {rasRoot: /ras}");
  ASSERT_EVENTUALLY(ReadFile(target), IsOkAndHolds(ReadFile(suite.root / kSource).value()));
  const ino_t copied = InodeOf(target);
  EXPECT_NE(copied, old) << "replaced, not rewritten";

  suite.Start("topology: {rasRoot: /ras}");
  ASSERT_EVENTUALLY(suite.Metric(kRackOk), Eq(1));
  EXPECT_EQ(InodeOf(target), copied);

  suite.root.Write(kSource, "{broken");
  suite.Start("topology: {rasRoot: /ras}");
  ASSERT_EVENTUALLY(suite.Metric(kRackOk), Eq(0));
  EXPECT_THAT(suite.npud().Log(), HasSubstr("atlas_950_1.json: line 1 is not valid JSON"));
  EXPECT_EQ(InodeOf(target), copied);
}

TEST(Topology, AHungRackFolderStallsNothingElse) {
  Suite suite("a5");
  // Opening a pipe that nobody writes to blocks, as a dead network mount does.
  const Path target = suite.root.Write(kRackFile);
  remove(target);
  ASSERT_EQ(mkfifo(target.c_str(), 0644), 0);
  suite.Start("topology: {rasRoot: /ras}");
  ASSERT_EVENTUALLY(Exists(suite.root / kNodeFile), IsTrue());
  ASSERT_EVENTUALLY(suite.Metric(kRackOk), Eq(0));
  EXPECT_THAT(suite.npud().Log(), HasSubstr("topo_3.json hangs"));
  EXPECT_EQ(suite.npud().Http("/readyz").status, 200);
}

}  // namespace
}  // namespace npud::e2e
