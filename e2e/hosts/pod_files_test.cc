// What a container gets beside its device nodes, without Ascend Docker Runtime.
#include <absl/strings/str_join.h>

#include "common/base/text.h"
#include "e2e/hosts/scratch_host.h"

namespace npud::e2e {
namespace {

using namespace testing;

constexpr const char* kDriver = "/usr/local/Ascend/driver/";

// Every host in this test has all of these, so each family must also leave out the others'.
constexpr const char* kEverywhere =
    "lib64 include version.info /usr/local/dcmi /usr/local/bin/npu-smi /usr/local/sbin/npu-smi "
    "/etc/ascend_install.info /var/queue_schedule topo ";
constexpr const char* kNetwork =
    "tools/hccn_tool /usr/bin/hccn_tool /etc/hccn.conf /etc/hccl_rootinfo.json ";
constexpr const char* kUmdk =
    "/usr/lib64/liburma.so.0 /usr/lib64/liburma_common.so.0 /usr/lib64/libummu.so.1 "
    "/usr/lib64/libnl-3.so.200 /usr/lib64/urma /usr/bin/urma_admin /usr/bin/urma_perftest "
    "/usr/bin/urma_ping ";
constexpr const char* kBoard = "/etc/hdcBasic.cfg /etc/sys_version.conf ";
constexpr const char* kAtlas200And500 = "tools /home/data/miniD/driver/lib64 ";
constexpr const char* kAtlas200IA2 =
    "/var/slogd /usr/lib64/aicpu_kernels /usr/lib64/libaicpu_scheduler.so "
    "/usr/lib64/libtsd_eventclient.so /usr/lib64/libyaml-0.so.2 /etc/ld.so.conf.d/mind_so.conf ";

std::vector<Path> Paths(const Words& lists) {
  std::vector<Path> paths;
  for (const std::string& name : SplitList(absl::StrJoin(lists, " "), ' ')) {
    paths.push_back(kDriver / Path(name));
  }
  return paths;
}

struct Node {
  const char* name;
  const char* type;
  Words lists;
};

using EachNode = TestWithParam<Node>;

TEST_P(EachNode, GivesItsFamilysFilesAndNoOthers) {
  Suite suite(GetParam().name);
  for (const Path& path :
       Paths({kNetwork, kEverywhere, kUmdk, kBoard, kAtlas200And500, kAtlas200IA2,
              "/usr/lib64/libz.so.1 /usr/lib64/libnl-3.so.200.26.0"})) {
    if (!exists(symlink_status(suite.root / path.relative_path())))
      suite.root.Write(path.relative_path());
  }
  suite.Start();

  Words expected = {"/.npud", "/.npud/npu-smi"};
  for (const Path& path : Paths(GetParam().lists + Words{kEverywhere})) {
    expected.push_back(path);
    if (path.parent_path() == "/usr/lib64") expected.push_back("/usr/lib" / path.filename());
  }
  Words mounted;
  for (const auto& [in_pod, on_host] :
       MountsOf(suite, std::string("huawei.com/") + GetParam().type)) {
    mounted.push_back(in_pod);
  }
  EXPECT_THAT(mounted, UnorderedElementsAreArray(expected));
}

INSTANTIATE_TEST_SUITE_P(
    PodFiles, EachNode,
    Values(Node{"310", "Ascend310", {kBoard, kAtlas200And500}},
           Node{"310b", "Ascend310", {kBoard, kAtlas200IA2}}, Node{"310p", "Ascend310P", {}},
           Node{"200i-soc", "Ascend310P", {kBoard}}, Node{"910", "Ascend910", {kNetwork}},
           Node{"910b", "Ascend910", {kNetwork}}, Node{"a3", "Ascend910", {kNetwork}},
           Node{"a5", "npu", {kNetwork, kUmdk}}));

TEST(PodFiles, AreThoseThatTheHostHasAtThatMoment) {
  Suite suite;
  suite.Start("allocation: {driverMounts: [/etc/a+b, /etc/a/b]}");
  EXPECT_THAT(MountsOf(suite),
              AllOf(Contains(Key("/etc/hccn.conf")), Not(Contains(Key("/etc/a+b")))));
  OnHost(suite.root, "rm etc/hccn.conf; mkdir -p etc/a/b; touch etc/a+b");
  EXPECT_THAT(MountsOf(suite),
              AllOf(Not(Contains(Key("/etc/hccn.conf"))),
                    IsSupersetOf({Pair("/etc/a+b", "/etc/a+b"), Pair("/etc/a/b", "/etc/a/b")})));
}

TEST(PodFiles, NoPodIsGivenAChipWithoutTheLibraries) {
  for (const std::string injection : {"devices", "cdi", "runtime"}) {
    Suite suite;
    // So that the monitor does not notice first.
    suite.Start("{driver: {pollPeriod: 10m}, allocation: {injection: " + injection + "}}");
    OnHost(suite.root, "mv usr/local/Ascend/driver/lib64 away");
    EXPECT_THAT(suite.kubelet.Allocate({"Ascend910-0"}), FailsWith("libraries are missing"));
    OnHost(suite.root, "mv away usr/local/Ascend/driver/lib64");
    EXPECT_THAT(suite.kubelet.Allocate({"Ascend910-0"}), IsOk());
  }
}

TEST(PodFiles, TheCdiSpecificationFollowsTheHost) {
  for (const bool allocate : {true, false}) {
    Suite suite;
    suite.Start(std::string("allocation: {injection: cdi}\n") +
                (allocate ? "driver: {pollPeriod: 10m}" : ""));
    const auto specification = [&] {
      return ReadFile(suite.root / "var/run/cdi/npud.json").value();
    };
    EXPECT_THAT(specification(), HasSubstr("hccn.conf"));
    OnHost(suite.root, "mv etc/hccn.conf etc/hccl_rootinfo.json");
    if (allocate) ASSERT_THAT(suite.kubelet.Allocate({"Ascend910-0"}), IsOk());
    ASSERT_EVENTUALLY(specification(),
                      AllOf(HasSubstr("hccl_rootinfo.json"), Not(HasSubstr("hccn.conf"))));
  }
}

TEST(PodFiles, TheLinksReplaceTheFoldersThatARuntimeMadeWhileTheyWereGone) {
  Suite suite;
  suite.Start();
  const auto before = MountsOf(suite);
  OnHost(suite.root, "cd var/lib/npud/mounts; for name in *; do rm $name; mkdir $name; done");
  EXPECT_EQ(MountsOf(suite), before);
  EXPECT_TRUE(is_regular_file(suite.root / "var/lib/npud/mounts/npu-smi.sh"));
}

TEST(PodFiles, AreMountedDirectlyIfTheLinksCannotBeMade) {
  Suite suite;
  suite.root.Write("var/lib/npud/mounts");
  const Instance& npud = suite.Start();
  EXPECT_THAT(MountsOf(suite),
              AllOf(Contains(Pair("/usr/local/bin/npu-smi", "/usr/local/bin/npu-smi")),
                    Not(Contains(Key("/.npud")))));
  ASSERT_EVENTUALLY(npud.Log(), HasSubstr("will cover a pod's own mounts"));
}

TEST(PodFiles, AreMountedDirectlyFromAContainerThatDoesNotSeeTheHostsRoot) {
  Suite suite;
  suite.root.Write(".dockerenv");
  suite.Start();
  EXPECT_THAT(MountsOf(suite),
              AllOf(Contains(Key("/etc/hccn.conf")), Not(Contains(Key("/.npud")))));
}

}  // namespace
}  // namespace npud::e2e
