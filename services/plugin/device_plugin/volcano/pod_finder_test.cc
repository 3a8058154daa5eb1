#include "e2e/fixtures/plugin_node.h"

namespace npud::plugin {
namespace {

using namespace testing;

class PodFinderTest : public PluginTest {
 protected:
  // kubelet calls for a pod that the plugin has not heard of.
  const Answer& Call() {
    Start(kVolcano);
    AddPod("train", "Ascend910-3");
    return Allocate({"Ascend910-3"});
  }
};

TEST_F(PodFinderTest, ThePodIsFoundTheInstantThatTheWatchBringsIt) {
  const Answer& answer = Call();
  Advance(249ms);
  EXPECT_TRUE(Waiting(answer));
  SendPods();
  EXPECT_THAT(answer, Got("Ascend910-3"));
  Advance(1min);
  EXPECT_EQ(reads, 0);
}

TEST_F(PodFinderTest, ASlowWatchIsOvertakenByAConsistentRead) {
  const Answer& answer = Call();
  Advance(252ms);
  EXPECT_THAT(answer, Got("Ascend910-3"));
  Advance(1min);
  EXPECT_EQ(reads, 1);
}

TEST_F(PodFinderTest, TwoCandidatesAreNeverGuessedBetween) {
  AddPod("twin", "Ascend910-2");
  const Answer& answer = Call();
  Advance(3s);
  EXPECT_THAT(answer, FailsWith("not get valid pod: both ns/twin and ns/train wait"));
}

TEST_F(PodFinderTest, StalePodsAreUsedOnlyOnceTheApiServerHasFailed) {
  AddPod("train", "Ascend910-3");
  Start(kVolcano);
  rig.engine->OnCluster(cluster, /*live=*/false);
  rig.read_pods = [] { return absl::UnavailableError("sync is away"); };
  const Answer& answer = Allocate({"Ascend910-3"});
  Advance(250ms);
  EXPECT_TRUE(Waiting(answer));
  Advance(2ms);
  EXPECT_THAT(answer, Got("Ascend910-3"));
}

TEST_F(PodFinderTest, AKubeletThatIsSlowToOpenItsSocketIsAskedUntilTheDeadline) {
  AddPod("train", "Ascend910-3");
  Start(kVolcano);
  const auto list = std::exchange(kubelet, absl::UnavailableError("no socket"));
  const Answer& answer = Allocate({"Ascend910-3"});
  Advance(2900ms);
  kubelet = list;
  Advance(52ms);
  EXPECT_THAT(answer, Got("Ascend910-3"));
}

TEST_F(PodFinderTest, AStalledAuditFromBeforeTheCallDoesNotDelayIt) {
  Start(kVolcano);
  rig.latency = [] { return 1900ms; };
  AddPod("train", "Ascend910-3");
  SendPods();
  Advance(30ms);
  rig.latency = [] { return 1ms; };
  const Answer& answer = Allocate({"Ascend910-3"});
  Advance(5ms);
  EXPECT_THAT(answer, Got("Ascend910-3"));
}

TEST_F(PodFinderTest, AnAuditThatFailsLaterDoesNotUndoTheOneThatWorked) {
  const Answer& answer = Call();
  Advance(10ms);
  kubelet = absl::UnavailableError("no socket");
  rig.engine->OnKubeletConnected();
  rig.read_pods = [] { return absl::UnavailableError("sync is away"); };
  Advance(100ms);
  ASSERT_NE(rig.engine->auditor().problem(), "");
  SendPods();
  EXPECT_THAT(answer, Got("Ascend910-3"));
}

TEST_F(PodFinderTest, AnAuditThatLackedThePodsIsRepeatedOnceTheyAreKnown) {
  // Only the pod tells that ID 0 stands for chip 3.
  AddPod("running", "Ascend910-3", {"Ascend910-0"});
  cluster.set_pods_current(false);
  const Answer& answer = Call();
  Advance(10ms);
  cluster.set_pods_current(true);
  SendPods();
  Advance(100ms);
  EXPECT_THAT(answer, FailsWith("Ascend910-3 is held by pod ns/running"));
}

}  // namespace
}  // namespace npud::plugin
