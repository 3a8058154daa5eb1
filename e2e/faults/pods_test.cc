// Isolation and resets under the real kubelet, with npud installed by its chart.
#include "common/base/text.h"
#include "e2e/faults/published.h"

namespace npud::e2e {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Ne;
using testing::Not;

// The first-generation 910 resets in two rings of four.
class FaultsAndPods : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    // Installed once: each test leaves the node sound, and an installation takes half a minute.
    static sim::Simulator installed =
        cluster().Install("910", "settings: {faults: {hotReset: online, resetSettleTime: 200ms}}");
    driver_ = &installed;
    cluster().DeletePods();
    ASSERT_EVENTUALLY(cluster().Allocatable(), 8);
    ASSERT_EVENTUALLY(SplitList(published().Listed("")), testing::SizeIs(8));
  }

  static Published published() { return {cluster(), kNodeName}; }

  static Json ResetJson() {
    const Json map = cluster().Get(kJobMaps + std::string("/reset-config-train"));
    return ParseJson(TextAt(map, "data", "reset.json")).value_or(Json());
  }

  // A pod of the whole node that logs what its mirrored reset.json tells it.
  static Json TrainingPod() {
    Json pod = Pod{.name = "train-0",
                   .chips = 8,
                   .annotations = {{"hccl/rankIndex", "1"}},
                   .labels = {{"volcano.sh/job-name", "train"}},
                   .script = R"(for s in unrecovered recovered; do
                     until grep -qs "\"$s\"" /reset/reset.json; do sleep 0.1; done; echo $s; done
                     exec sleep 1000000)"}
                   .Manifest();
    JsonObject& spec = pod.at("spec").as_object();
    spec["volumes"] = *ParseJson(R"([{"name": "reset", "hostPath": {"type": "DirectoryOrCreate",
        "path": "/var/lib/jobs/reset/default.reset-config-train"}}])");
    spec["containers"].at(0).as_object()["volumeMounts"] =
        *ParseJson(R"([{"name": "reset", "mountPath": "/reset"}])");
    return pod;
  }

  sim::Simulator* driver_ = nullptr;
};

TEST_F(FaultsAndPods, ARepeatFaultIsolatesAChipThroughARestartUntilItIsReleased) {
  cluster().StartPod({.name = "keeps-the-ring-busy", .chips = 8});
  for (int i = 0; i < 2; ++i) {
    driver_->Raise(1, kTwiceIsolates);
    driver_->Clear(1, kTwiceIsolates);
  }
  ASSERT_EVENTUALLY(published().Isolated(), "Ascend910-1");
  cluster().DeletePods();

  const std::string old_pod = cluster().NpudPod();
  cluster().Kubectl({"delete", "pod", "-n", "kube-system", old_pod});
  cluster().AwaitNpud();
  ASSERT_NE(cluster().NpudPod(), old_pod);
  ASSERT_EVENTUALLY(cluster().Allocatable(), 7);
  cluster().StartPod({.name = "all-that-is-left", .chips = 7});
  EXPECT_THAT(cluster().ChipNodesIn("all-that-is-left"), Each(Ne("davinci1")));

  published().SetIsolated("");
  ASSERT_EVENTUALLY(cluster().Allocatable(), 8);
  cluster().StartPod({.name = "the-released-one", .chips = 1});
  EXPECT_THAT(cluster().ChipNodesIn("the-released-one"), ElementsAre("davinci1"));
  ASSERT_EVENTUALLY(published().Events(), Contains("EventReleaseUpgradeFault"));
}

TEST_F(FaultsAndPods, APodCreatedDuringAResetGetsNoChipOfThatGroup) {
  driver_->SetResetOutcome(2, sim::ResetOutcome::kNeverBoots);
  driver_->Raise(2, kNeedsReset);
  ASSERT_EVENTUALLY(driver_->Inspect(0).resets, 1);
  cluster().StartPod({.name = "meanwhile", .chips = 4});
  EXPECT_THAT(cluster().ChipNodesIn("meanwhile"),
              ElementsAre("davinci4", "davinci5", "davinci6", "davinci7"));
  ASSERT_EVENTUALLY(published().Listed("-Recovering"), "Ascend910-0,Ascend910-1,Ascend910-3");

  // Bound without the scheduler, so that only kubelet and npud stand in its way.
  cluster().CreatePod(Pod{.name = "pushy", .chips = 1, .node = kNodeName}.Manifest());
  ASSERT_EVENTUALLY(TextAt(cluster().GetPod("pushy"), "status", "phase"), "Failed");

  driver_->SetResetOutcome(2, sim::ResetOutcome::kCures);
  driver_->Boot(2);
  cluster().StartPod({.name = "afterwards", .chips = 4});
  EXPECT_THAT(cluster().ChipNodesIn("afterwards"), Contains("davinci2"));
  EXPECT_EQ(driver_->Inspect(0).resets, 1);
  ASSERT_EVENTUALLY(published().Events(), IsSupersetOf({"HotResetStart", "HotResetComplete"}));
}

TEST_F(FaultsAndPods, AJobRecoversInPlaceAndItsChipIsNeverPublishedAsFaulty) {
  cluster().Request("POST", kJobMaps,
                    ConfigMap("reset-config-train", {{"reset.json", R"({"RankList":[]})"}}));
  cluster().Request("POST", kJobMaps, ConfigMap("fault-config-train", {}));
  cluster().StartPod(TrainingPod());
  for (const int chip : driver_->chips()) driver_->SetProcesses(chip, {4242});
  ASSERT_EVENTUALLY(
      TextAt(cluster().GetPod("train-0"), "metadata", "annotations", "huawei.com/AscendReal"),
      Ne(""));
  ScratchDir scratch;
  const Process watch(cluster().OnNode() + Words{"kubectl", "get", "--watch", "-n", "kube-system",
                                                 "configmap", published().MapName(), "-o", "json"},
                      scratch / "versions");
  const auto versions = [&] { return ReadFile(scratch / "versions").value_or(""); };
  ASSERT_EVENTUALLY(versions(), HasSubstr("DeviceInfoCfg"));

  driver_->Raise(5, kNeedsReset);
  ASSERT_EVENTUALLY(cluster().Kubectl({"logs", "train-0"}), "unrecovered");
  EXPECT_EQ(driver_->Inspect(5).resets, 0) << "the job has not stopped yet";
  EXPECT_THAT(
      TextAt(cluster().Get(kJobMaps + std::string("/fault-config-train")), "data", "fault-npus"),
      HasSubstr(R"("FaultRank":[12,13,14,15])"));
  for (const int chip : driver_->chips()) driver_->SetProcesses(chip, {});

  ASSERT_EVENTUALLY(cluster().Kubectl({"logs", "train-0"}), "unrecovered\nrecovered");
  EXPECT_EQ(driver_->Inspect(5).resets, 1);
  EXPECT_EQ(IntAt(ResetJson(), "RetryTime"), 1);
  EXPECT_EQ(TextAt(cluster().GetPod("train-0"), "status", "phase"), "Running");
  EXPECT_THAT(versions(), HasSubstr("80C98001"));
  EXPECT_THAT(versions(), Not(HasSubstr("RestartNPU")));
}

}  // namespace
}  // namespace npud::e2e
