// Hot resets against what the driver really allows: the real binary, with a stand-in kubelet.
#include "e2e/faults/published.h"
#include "e2e/harness/yaml_merge.h"

namespace npud::e2e {
namespace {

using namespace testing;

constexpr const char* kResetting =
    "{faults: {hotReset: offline, resetSettleTime: 50ms, bootTimeout: 300ms}}";
constexpr const char* kCompleted = R"(npud_resets_total{stage="completed"})";
const sim::Calls kResetCalls = {.name = "set_device_reset"};

TEST(Resets, WaitForAProcessThatKubernetesDoesNotKnowAndNameIt) {
  Suite suite("310p-duo");
  suite.driver.SetProcesses(2, {4242});
  suite.root.Write("proc/4242/comm", "py\x1b[2Jthon\n");
  suite.Start(kResetting);
  suite.driver.Raise(3, kNeedsReset);
  suite.driver.Raise(1, kNeedsReset);
  ASSERT_EVENTUALLY(suite.Metric(kCompleted), 1);
  EXPECT_EQ(suite.driver.Inspect(0).resets, 1) << "the other card is idle";
  EXPECT_EQ(suite.driver.Inspect(3).resets, 0);
  const auto names_it = HasSubstr("process 4242 (py [2Jthon) has chip 2");
  ASSERT_EVENTUALLY(suite.Cli({"status"}).output, names_it);
  EXPECT_THAT(suite.Cli({"explain", "3"}).output, names_it);
  ASSERT_EVENTUALLY(suite.npud().Log(), names_it);

  suite.driver.SetProcesses(2, {});
  ASSERT_EVENTUALLY(suite.kubelet.Healthy("huawei.com/Ascend310P"), SizeIs(4));
  EXPECT_EQ(suite.driver.Inspect(3).resets, 1);
  EXPECT_THAT(suite.driver.breaches(), IsEmpty());
}

TEST(Resets, BringBackADroppedA3CardOutOfBand) {
  Suite suite("a3");
  suite.driver.SetMessageTimeout(10ms);
  suite.Start(kResetting);
  suite.driver.SetResetOutcome(3, sim::ResetOutcome::kOnlyOutOfBand);
  suite.driver.SetBooting(3, true);
  ASSERT_EVENTUALLY(suite.Metric(kCompleted), 1);
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(), SizeIs(16));
  EXPECT_EQ(suite.driver.Inspect(11).resets, 1) << "its brother card, and only once";
  EXPECT_THAT(suite.driver.breaches(), IsEmpty());
}

TEST(Resets, BringBackADeadChipThatAnswersSlowlyAndCannotListItsProcesses) {
  for (const char* node : {"310p", "a5"}) {
    Suite suite(node);
    suite.driver.SetMessageTimeout(50ms);
    suite.Start(MergeYaml(kResetting, "driver: {callTimeout: 300ms}"));
    suite.driver.Fail({1, "get_device_resource_info"});
    suite.driver.SetDead(1, true);
    ASSERT_EVENTUALLY(suite.Metric(kCompleted), 1);
    ASSERT_EVENTUALLY(TextAt(ItemsAt(suite.Status(), "chips").at(1), "state"), "free");
    EXPECT_THAT(suite.driver.breaches(), IsEmpty());
  }
}

TEST(Resets, NeverRunBesideAQueryOfTheirGroup) {
  Suite suite("910b");
  suite.Start(kResetting);
  suite.driver.Delay({5, "get_device_info"}, 400ms);
  suite.driver.Raise(1, kNeedsReset);
  ASSERT_EVENTUALLY(suite.Metric(kCompleted), 1);
  EXPECT_EQ(suite.driver.calls(kResetCalls), 1);
  EXPECT_THAT(suite.driver.breaches(), IsEmpty());
}

TEST(Resets, ThatTheDriverRefusesInAContainerAreTriedOnce) {
  Suite suite("910b-card");
  suite.driver.SetInContainer(true);
  suite.Start(kResetting);
  suite.driver.Raise(1, kNeedsReset);
  ASSERT_EVENTUALLY(suite.Cli({"explain", "1"}).output,
                    AllOf(HasSubstr("the driver refuses to reset it"), HasSubstr("-8002")));
  EXPECT_EQ(suite.Metric(R"(npud_resets_total{stage="started"})"), 1);
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(), SizeIs(3));
}

TEST(Resets, ThatFailInAVmAreTriedOnce) {
  Suite suite("310p-vm");
  suite.Start(kResetting);
  suite.driver.Raise(1, kNeedsReset);
  ASSERT_EVENTUALLY(suite.Cli({"explain", "1"}).output,
                    HasSubstr("the driver refuses to reset it"));
  EXPECT_EQ(suite.driver.calls(kResetCalls), 1);
}

TEST(Resets, OfAGroupThatNeverBootsEndAfterThree) {
  Suite suite("910b");
  suite.driver.SetMessageTimeout(10ms);
  suite.Start(kResetting);
  suite.driver.SetResetOutcome(3, sim::ResetOutcome::kNeverBoots);
  suite.driver.Raise(3, kNeedsReset);
  ASSERT_EVENTUALLY(suite.Cli({"explain", "0"}).output, HasSubstr("resets have not cured it"));
  EXPECT_EQ(suite.driver.calls(kResetCalls), 3);
  EXPECT_EQ(suite.driver.calls({3, "set_device_reset"}), 3);
}

}  // namespace
}  // namespace npud::e2e
