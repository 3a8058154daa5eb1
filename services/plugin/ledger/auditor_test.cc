#include "e2e/fixtures/plugin_node.h"

namespace npud::plugin {
namespace {

using namespace testing;

using AuditorTest = PluginTest;

TEST_F(AuditorTest, RequestsAreBatchedAndASettledLedgerIsLeftAlone) {
  Start();
  for (const char* name : {"a", "b", "c"}) {
    AddPod(name, "");
    SendPods();
    Advance(5ms);
  }
  EXPECT_EQ(lists, 1);
  Advance(1h);
  EXPECT_EQ(lists, 2);
}

TEST_F(AuditorTest, AThrottledCallIsRepeatedForTwoSecondsBeforeItCountsAsAFailure) {
  kubelet = absl::ResourceExhaustedError("too many calls");
  Start();
  Advance(1900ms);
  EXPECT_FALSE(rig.engine->auditor().tried());
  Advance(110ms);
  EXPECT_THAT(rig.engine->auditor().problem(), HasSubstr("too many calls"));
}

TEST_F(AuditorTest, FailuresAreRetriedLessAndLessOftenButAtLeastOnceAMinute) {
  kubelet = absl::UnavailableError("no socket");
  Start();
  Advance(10min);
  EXPECT_LT(lists, 25);
  kubelet = v1::PodList();
  Advance(61s);
  EXPECT_EQ(rig.engine->auditor().problem(), "");
}

TEST_F(AuditorTest, AListFromBeforeAGrantIsDiscarded) {
  AddPod("old", "", {"Ascend910-1"});
  Start();
  rig.latency = [] { return 10ms; };
  rig.engine->OnKubeletConnected();
  Advance(30ms);
  ASSERT_EQ(lists, 2);
  DeletePods();
  ASSERT_THAT(Allocate({"Ascend910-1"}), IsOk());
  Advance(10ms);
  EXPECT_THAT(holdings(), ElementsAre(Property(&api::Holding::pod_name, "")));
}

TEST_F(AuditorTest, ALostLedgerIsNeitherPublishedNorSavedUntilItIsRecovered) {
  rig.disk.reset();
  AddPod("train", "", {"Ascend910-1"});
  const v1::PodList whole = *std::exchange(kubelet, v1::PodList());  // kubelet has just started
  Start();
  Advance(1s);
  EXPECT_FALSE(rig.published);
  EXPECT_FALSE(rig.disk);
  kubelet = whole;
  Advance(2s);
  EXPECT_THAT(rig.published.value().holdings(), SizeIs(1));
  EXPECT_THAT(rig.disk.value().holdings(), SizeIs(1));
}

}  // namespace
}  // namespace npud::plugin
