// Each way of slicing, sharing and naming, as a real container sees it.
#include <fmt/core.h>

#include "common/base/text.h"
#include "common/npu/board.h"
#include "e2e/harness/scenario.h"

namespace npud::e2e {
namespace {

using namespace testing;

constexpr const char* kAscend310P = "huawei.com/Ascend310P";
constexpr const char* kCores = "huawei.com/npu-core";

class Modes : public ClusterTest {
 protected:
  // The device number of a node in a container, and on the host.
  static std::string NumberIn(const std::string& pod, const std::string& node) {
    return cluster().Exec(pod, "stat -c %t:%T /dev/" + node);
  }
  static std::string NumberOnHost(const std::string& node) {
    return Check({"stat", "-c", "%t:%T", cluster().root() / "dev" / node});
  }

  static Words OnHost(const std::string& pattern) {
    return SplitList(
        Check(cluster().OnNode() + Words{"sh", "-c", "ls -d " + pattern + " 2>/dev/null || true"}),
        '\n');
  }

  static std::string Annotation(const std::string& pod, const std::string& key) {
    return TextAt(cluster().GetPod(pod), "metadata", "annotations", key);
  }
};

TEST_F(Modes, MixedInsertAndAStaticVnpu) {
  sim::Simulator driver =
      cluster().Install("310p-mixed", "settings: {allocation: {mixedInsert: true}}");
  const int sliced = driver.chips().back();
  const uint32_t vnpu = driver.AddVnpu(sliced, "vir02");
  cluster().StartPod({.name = "slice", .chips = 1, .resource = "huawei.com/Ascend310P-2c"});
  EXPECT_EQ(NumberIn("slice", fmt::format("davinci{}", vnpu)),
            NumberOnHost(fmt::format("vdavinci{}", vnpu)));
  cluster().StartPod({.name = "card", .chips = 1, .resource = "huawei.com/Ascend310P-V"});
  EXPECT_THAT(cluster().ChipNodesIn("card"), ElementsAre("davinci2"));

  driver.Raise(sliced, kSeparating);
  ASSERT_EVENTUALLY(cluster().Allocatable("huawei.com/Ascend310P-2c"), 0);
}

TEST_F(Modes, SharesUnderCustomNamesWithTheRuntimesVariablesAndSlowNodeDetection) {
  cluster().Apply(
      {{"apiVersion", "v1"},
       {"kind", "ConfigMap"},
       {"metadata", {{"name", "steptime-dtpgroup"}, {"namespace", "kube-system"}}},
       {"data",
        JsonObject{
            {"any", R"({"data":{"PerfDumpPath":"/dump","PerfDumpConfig":"enable:true"}})"}}}});
  sim::Simulator driver = cluster().Install("310p", R"(
settings: {allocation: {volcano: true, shareCount: 3, injection: runtime, slowNode: true}}
files:
  deviceNameCustomization.json: |
    [{"ResourceType": "Ascend310P", "DevicePublicType": "example.com/infer", "DevicePublicNamePre": "infer-"}])");
  const std::string resource = "example.com/infer";
  ASSERT_EVENTUALLY(cluster().Allocatable(resource), 12);
  for (const char* share : {"infer-2-0", "infer-2-2"}) {
    cluster().StartPod({.name = share,
                        .chips = 1,
                        .resource = resource,
                        .annotations = {{resource, share}},
                        .node = kNodeName});
    EXPECT_EQ(
        cluster().Exec(share, "echo $ASCEND_VISIBLE_DEVICES $PERF_DUMP_PATH $PERF_DUMP_CONFIG"),
        "2 /dump enable:true");
    ASSERT_EVENTUALLY(Annotation(share, "huawei.com/AscendReal"), share);
  }
  driver.Raise(2, kSeparating);
  ASSERT_EVENTUALLY(cluster().Allocatable(resource), 9);
}

TEST_F(Modes, DynamicVnpusAreCutForTheirPodAndOnlyOursAreDestroyed) {
  sim::Simulator driver =
      cluster().Install("310p", "settings: {allocation: {volcano: true, presetVnpus: false}}");
  const std::string foreign = fmt::format("/dev/vdavinci{}", driver.AddVnpu(1, "vir02"));
  ASSERT_EVENTUALLY(cluster().Allocatable(kCores), 32);
  const auto pod = [](const char* name, int cores, const char* choice) {
    return Pod{.name = name,
               .chips = cores,
               .resource = kCores,
               .annotations = {{kCores, choice}},
               .node = kNodeName};
  };
  cluster().StartPod(pod("slice", 4, "1-vir04"));
  cluster().StartPod(pod("whole", 16, "0,3"));
  EXPECT_THAT(cluster().ChipNodesIn("whole"), ElementsAre("davinci0", "davinci3"));
  const std::string node = cluster().ChipNodesIn("slice").at(0);
  EXPECT_EQ(NumberIn("slice", node), NumberOnHost("v" + node));
  ASSERT_EVENTUALLY(Annotation("slice", "huawei.com/AscendReal"),
                    StartsWith("Ascend310P-4c-" + node.substr(7) + "-1_"));

  cluster().CreatePod(pod("too-big", 4, "1-vir04").Manifest());
  ASSERT_EVENTUALLY(TextAt(cluster().GetPod("too-big"), "status", "message"),
                    HasSubstr("NPUSegmentFailed"));
  driver.Raise(1, kSeparating);
  ASSERT_EVENTUALLY(cluster().Allocatable(kCores), 24);
  driver.Clear(1, kSeparating);

  cluster().KillService("plugin");
  cluster().AwaitNpud();
  EXPECT_THAT(OnHost("/dev/vdavinci*"), SizeIs(2));
  cluster().DeletePods();
  ASSERT_EVENTUALLY(OnHost("/dev/vdavinci*"), ElementsAre(foreign));
}

TEST_F(Modes, SoftShareOnSingleDiesWritesQuotaFilesAndRemovesThem) {
  const sim::Simulator driver = cluster().Install("a3", R"(
settings:
  driver: {singleDieMode: true}
  allocation: {volcano: true, shareCount: 100, softShareDirectory: /var/lib/soft-share})");
  ASSERT_EVENTUALLY(cluster().Allocatable(), 1600);
  EXPECT_EQ(driver.die_policy(), 1);
  const auto pod = [](const char* name, const char* job, int percent) {
    const std::string key = "huawei.com/scheduler.softShareDev.";
    return Pod{.name = name,
               .chips = percent,
               .annotations = {{kAscend910, "Ascend910-3"},
                               {key + "aicoreQuota", std::to_string(percent)},
                               {key + "hbmQuota", "8192"},
                               {key + "policy", "elastic"}},
               .labels = {{"volcano.sh/job-name", job}},
               .node = kNodeName};
  };
  cluster().StartPod(pod("first", "serve", 25));
  cluster().StartPod(pod("second", "serve", 60));
  EXPECT_THAT(cluster().ChipNodesIn("second"), ElementsAre("davinci3"));
  const std::string die = cluster().Exec("second", "ls /dev/shm");
  EXPECT_EQ(cluster().Exec("second", "cat /etc/enpu/vcann-rt/npu_info.config"),
            "physical-npu-id=3\nvirtual-npu-id=1\naicore-quota=60\nmemory-quota=8192\nshm-id=" +
                die + "\nscheduling-policy=2");
  cluster().Exec("first", "echo common >/dev/shm/" + die);
  EXPECT_EQ(cluster().Exec("second", "cat /dev/shm/" + die), "common");

  cluster().CreatePod(pod("greedy", "serve", 20).Manifest());
  ASSERT_EVENTUALLY(TextAt(cluster().GetPod("greedy"), "status", "message"),
                    HasSubstr("too little quota left"));
  Check(cluster().OnNode() + Words{"touch", "/etc/enpu/default.blocked"});
  cluster().CreatePod(pod("blocked", "blocked", 5).Manifest());
  ASSERT_EVENTUALLY(TextAt(cluster().GetPod("blocked"), "status", "message"),
                    HasSubstr("cannot create /etc/enpu/default.blocked"));

  cluster().KillService("plugin");
  cluster().DeletePods({"first"});
  ASSERT_EVENTUALLY(OnHost("/etc/enpu/*/*"), ElementsAre("/etc/enpu/default.serve/3_1"));
  cluster().DeletePods();
  ASSERT_EVENTUALLY(OnHost("/etc/enpu/*"), ElementsAre("/etc/enpu/default.blocked"));
}

TEST_F(Modes, A5IsAddressedByLogicIdAndGetsItsTopologyFile) {
  const sim::Simulator driver = cluster().Install("a5", "settings: {allocation: {volcano: true}}");
  const std::string resource = "huawei.com/npu";
  ASSERT_EVENTUALLY(cluster().Allocatable(resource), 8);
  const int physical = driver.chips().at(2);
  const int logic = driver.Inspect(physical).logic_id;
  ASSERT_NE(logic, physical);
  cluster().StartPod({.name = "train",
                      .chips = 1,
                      .resource = resource,
                      .annotations = {{resource, fmt::format("npu-{}", logic)}},
                      .node = kNodeName});
  EXPECT_THAT(cluster().ChipNodesIn("train"), ElementsAre(fmt::format("davinci{}", logic)));
  EXPECT_THAT(cluster().Exec("train", "ls $HCCL_TOPO_FILE_PATH"),
              MatchesRegex("/usr/local/Ascend/driver/topo/950/atlas_950_[12].json"));
  ASSERT_EVENTUALLY(Annotation("train", "huawei.com/AscendReal"), fmt::format("npu-{}", physical));
}

TEST_F(Modes, FusionDirectorAtTheEdge) {
  cluster().Install("310b", "settings: {fusionDirector: true, kubernetes: {enabled: false}}");
  cluster().StartPod({.name = "camera", .chips = 1, .resource = "huawei.com/davinci-mini"});
  EXPECT_THAT(cluster().ChipNodesIn("camera"), SizeIs(1));
  EXPECT_EQ(NumberIn("camera", "davinci_manager"), NumberOnHost("davinci_manager_docker"));
}

TEST_F(Modes, AnAtlas200ISocHasItsDaemonsStarted) {
  cluster().Reset();
  cluster().InstallDriver("200i-soc");
  cluster().Helm(R"(
settings: {driver: {daemonDirectory: /opt}}
hostPaths: [{path: /opt/slogd, type: File}, {path: /opt/dmp_daemon, type: File}]
writableRoot: true)");
  cluster().StartPod({.name = "camera", .chips = 1, .resource = kAscend310P});
  EXPECT_THAT(SplitList(cluster().Exec("camera", "ls /dev"), '\n'),
              IsSupersetOf({"spi_smbus", "user_config", "davinci_manager"}));
  const auto account_of = [](const char* daemon) {
    return Check(
        cluster().OnNode() +
        Words{"sh", "-c",
              R"(echo $(grep -hE '^(Uid|Groups):' $(grep -ls "^Name:.$0" /proc/[0-9]*/status)))",
              daemon});
  };
  EXPECT_EQ(account_of("slogd"), "Uid: 1000 1000 1000 1000 Groups: 1101 1102");
  EXPECT_EQ(account_of("dmp_daemon"), "Uid: 1101 1101 1101 1101 Groups: 1000 1102");
}

TEST_F(Modes, CdiIsRefusedOnAContainerdThatWouldIgnoreIt) {
  cluster().Reset();
  cluster().InstallDriver("910b");
  cluster().Helm("settings: {allocation: {injection: cdi}}");
  ASSERT_EVENTUALLY(cluster().NpudHttp("/readyz"),
                    ContainsRegex("containerd://1.6.* would start pods without their devices"));
  ASSERT_EVENTUALLY(cluster().Allocatable(), 0);
}

}  // namespace
}  // namespace npud::e2e
