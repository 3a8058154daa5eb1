// From Huawei's plugin to npud and back, on the real kubelet.
#include <fmt/core.h>

#include "e2e/harness/scenario.h"
#include "e2e/harness/upstream.h"

namespace npud::e2e {
namespace {

using namespace testing;

constexpr uint32_t kIsolatingWhenRepeated = 0x80C98000;

class Migration : public ClusterTest {
 protected:
  static std::string DeviceInfo(const std::string& key) {
    return TextAt(
        cluster().Get("/api/v1/namespaces/kube-system/configmaps/mindx-dl-deviceinfo-one-node"),
        "data", key);
  }

  static std::string Annotation(const std::string& pod, const std::string& key) {
    return TextAt(cluster().GetPod(pod), "metadata", "annotations", "huawei.com/" + key);
  }

  static Pod On(int chip, const std::string& name) {
    return {
        .name = name,
        .chips = 1,
        .annotations = {{kAscend910, fmt::format("Ascend910-{}", chip)}, {"predicate-time", "1"}},
        .node = kNodeName};
  }

  void Train(int chip) {
    const std::string name = fmt::format("on-{}", chip);
    cluster().StartPod(On(chip, name));
    Await("its annotations", [&] { return !Annotation(name, "AscendReal").empty(); });
    running.push_back(chip);
  }

  std::vector<int> running;
};

TEST_F(Migration, FromUpstreamAndBackUnderRunningPods) {
  SKIP_IF_MISSING(UpstreamBinary().empty() ? "$UPSTREAM_PLUGIN is not set" : "");
  cluster().Reset();
  sim::Simulator driver = cluster().InstallDriver("910b");
  InstallUpstream(cluster());
  ASSERT_EVENTUALLY(DeviceInfo("DeviceInfoCfg"), HasSubstr("Ascend910-7"));
  for (int repeat = 0; repeat < 2; ++repeat) {
    driver.Raise(1, kIsolatingWhenRepeated);
    ASSERT_EVENTUALLY(DeviceInfo("DeviceInfoCfg"), HasSubstr("80C98000"));
    driver.Clear(1, kIsolatingWhenRepeated);
    if (repeat == 0) ASSERT_EVENTUALLY(DeviceInfo("DeviceInfoCfg"), Not(HasSubstr("80C98000")));
  }
  ASSERT_EVENTUALLY(DeviceInfo("ManuallySeparateNPU"), "Ascend910-1");
  ASSERT_EVENTUALLY(cluster().Allocatable(), 7);
  for (const int chip : {6, 2, 4}) Train(chip);
  ASSERT_TRUE(std::ranges::any_of(running, [](int chip) {
    const std::string name = fmt::format("on-{}", chip);
    return Annotation(name, "kltDev") != Annotation(name, "AscendReal");
  })) << "kubelet happened to pick the very chips; run it again";

  cluster().Helm("settings: {shadow: true, allocation: {volcano: true}}");
  cluster().AwaitNpud();
  ASSERT_EVENTUALLY(cluster().Npud({"status"}).output,
                    AllOf(ContainsRegex("Ascend910-1 +faulty"),
                          ContainsRegex("Ascend910-6 +held .*default/on-6")));
  EXPECT_FALSE(Exists(cluster().root() / "var/lib/npud"));

  RemoveUpstream(cluster());
  const std::string shadow = cluster().NpudPod();
  cluster().Helm("settings: {allocation: {volcano: true}}");
  ASSERT_EVENTUALLY(cluster().NpudPod(), AllOf(Ne(shadow), Ne("")));
  cluster().AwaitNpud();
  ASSERT_EVENTUALLY(cluster().Allocatable(), 7);
  for (const int chip : {1, 2, 4, 6}) {
    const Pod thief = On(chip, fmt::format("thief-{}", chip));
    cluster().CreatePod(thief.Manifest());
    ASSERT_EVENTUALLY(TextAt(cluster().GetPod(thief.name), "status", "message"),
                      HasSubstr(chip == 1 ? "is not available" : "is held by"));
  }
  for (const int chip : {0, 7}) Train(chip);
  ASSERT_EQ(cluster().Npud({"isolate", "3"}).status, 0);
  ASSERT_EVENTUALLY(DeviceInfo("ManuallySeparateNPU"), "Ascend910-1,Ascend910-3");

  Check(cluster().OnNode() + Words{"helm", "uninstall", "npud", "-n", "kube-system", "--wait",
                                   "--cascade", "foreground"});
  const std::string ours = DeviceInfo("Description");
  InstallUpstream(cluster());
  ASSERT_EVENTUALLY(DeviceInfo("Description"), Ne(ours));
  EXPECT_EQ(DeviceInfo("ManuallySeparateNPU"), "Ascend910-1,Ascend910-3");
  ASSERT_EVENTUALLY(DeviceInfo("DeviceInfoCfg"),
                    ContainsRegex(R"("huawei.com/Ascend910":"(Ascend910-3,)?Ascend910-5")"));
  Train(5);

  for (const int chip : running)
    EXPECT_THAT(cluster().ChipNodesIn(fmt::format("on-{}", chip)),
                ElementsAre(fmt::format("davinci{}", chip)));
  RemoveUpstream(cluster());
}

}  // namespace
}  // namespace npud::e2e
