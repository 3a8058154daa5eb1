#include "e2e/fixtures/plugin_node.h"

namespace npud::plugin {
namespace {

using namespace testing;

using AllocatorTest = PluginTest;

TEST_F(AllocatorTest, WithoutVolcanoNeitherKubeletNorTheDiskIsWaitedFor) {
  Start();
  rig.latency = [] { return 1h; };
  EXPECT_THAT(Allocate({"Ascend910-2"}), Got("Ascend910-2"));
  EXPECT_THAT(rig.published->holdings(), IsEmpty()) << "kubelet's next call goes first";
  Advance(3ms);
  EXPECT_THAT(rig.published->holdings(), SizeIs(1));
}

TEST_F(AllocatorTest, AGrantThatKubeletsListWouldNotBringBackIsSavedBeforeItIsAnswered) {
  AddPod("train", "Ascend910-3");
  Start(kVolcano);
  const Answer& answer = Allocate({"Ascend910-0"});
  Advance(1ms);  // kubelet's list
  EXPECT_TRUE(Waiting(answer));
  EXPECT_THAT(rig.disk->holdings(), IsEmpty());
  Advance(1ms);
  EXPECT_THAT(answer, Got("Ascend910-3"));
  EXPECT_THAT(rig.disk->holdings(), SizeIs(1));
}

TEST_F(AllocatorTest, AGrantThatCannotBeSavedIsRefusedAndReleased) {
  AddPod("train", "Ascend910-3");
  Start(kVolcano);
  rig.disk_status = absl::InternalError("the disk is full");
  const Answer& answer = Allocate({"Ascend910-0"});
  Advance(10ms);
  EXPECT_THAT(answer, FailsWith("pod ns/train: the disk is full"));
  EXPECT_THAT(holdings(), IsEmpty());
  EXPECT_THAT(rig.metrics.Text(), HasSubstr(R"(npud_allocations_total{result="refused"} 1)"));
}

TEST_F(AllocatorTest, CallsAreAnsweredOneAtATimeAndInOrder) {
  Start(kVolcano);
  const Answer& first = Allocate({"Ascend910-0"});
  const Answer& second = Allocate({"nonsense"});
  Advance(2999ms);
  EXPECT_TRUE(Waiting(second));
  Advance(1ms);
  EXPECT_THAT(first, FailsWith("not get valid pod"));
  EXPECT_THAT(second, FailsWith("no device \"nonsense\""));
}

TEST_F(AllocatorTest, OneSearchServesAPreferenceAndItsAllocateButNotTheNextKubelets) {
  AddPod("train", "Ascend910-3");
  Start(kVolcano);
  for (const bool restarts : {true, false}) {
    const Answer& preferred = Prefer({"Ascend910-0", "Ascend910-3"});
    Advance(1ms);
    EXPECT_THAT(preferred, Got("Ascend910-3"));
    if (restarts) rig.engine->OnKubeletConnected();
    EXPECT_EQ(Waiting(Allocate({"Ascend910-3"})), restarts);
    Advance(1ms);
  }
}

TEST_F(AllocatorTest, AnIdThatKubeletOffersAgainIsReleased) {
  Start();
  ASSERT_THAT(Allocate({"Ascend910-2"}), IsOk());
  ASSERT_THAT(Prefer({"Ascend910-1"}), IsOk());
  EXPECT_THAT(holdings(), SizeIs(1));
  EXPECT_THAT(Prefer({"Ascend910-2"}), Got("Ascend910-2"));
  EXPECT_THAT(holdings(), IsEmpty());
}

TEST_F(AllocatorTest, AHeldChipIsGivenOnlyIfAConsistentReadShowsThatItsHolderIsGone) {
  AddPod("old", "Ascend910-3", {"Ascend910-3"});
  AddPod("early", "Ascend910-3");
  Start(kVolcano);
  const Answer& early = Allocate({"Ascend910-0"});
  Advance(10ms);
  EXPECT_THAT(early, FailsWith("Ascend910-3 is held by pod ns/old"));

  AddPod("next", "Ascend910-3");
  SendPods();
  DeletePods();  // the watch has yet to tell
  AddPod("next", "Ascend910-3");
  const Answer& next = Allocate({"Ascend910-0"});
  Advance(10ms);
  EXPECT_THAT(next, Got("Ascend910-3"));
}

}  // namespace
}  // namespace npud::plugin
