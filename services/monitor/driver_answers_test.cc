// Answers of the real driver that do not mean what they seem to.
#include "e2e/fixtures/running_monitor.h"

namespace npud::monitor {
namespace {

using testing::HasSubstr;

constexpr uint32_t kUnlisted = 0x8123ABCD;

using DriverAnswers = RunningMonitor;

using Loss = void (sim::Simulator::*)(int, bool);

class LostChip : public RunningMonitor,
                 public testing::WithParamInterface<std::tuple<const char*, Loss>> {};

TEST_P(LostChip, IsAFaultUntilItIsBack) {
  const auto [name, lose] = GetParam();
  Install(name).SetMessageTimeout(30ms);
  settings_.driver.call_timeout = 200ms;  // an A5 takes ten messages to answer
  LaunchUntilReady();
  (node().*lose)(2, true);
  ASSERT_TRUE(Eventually([&] { return chip(2).level() == api::LEVEL_RESTART; }));
  EXPECT_EQ(chip(2).faults(0).code(), "40F84E00");
  (node().*lose)(2, false);
  EXPECT_TRUE(Eventually([&] { return chip(2).faults().empty() && chip(2).withheld().empty(); }));
}

INSTANTIATE_TEST_SUITE_P(
    Ways, LostChip,
    testing::Combine(testing::Values("310p", "910b", "a5"),
                     testing::Values(&sim::Simulator::SetDropped, &sim::Simulator::SetAbsent,
                                     &sim::Simulator::SetBooting, &sim::Simulator::SetDead)));

TEST_F(DriverAnswers, AnUnlistedCodeOnAHealthyChipIsOnlyANotice) {
  Install("910b").Raise(1, kUnlisted, sim::Event::kLost, 0);
  node().Raise(2, kUnlisted, sim::Event::kLost, 2);
  LaunchUntilReady();
  EXPECT_EQ(chip(1).level(), api::LEVEL_NOT_HANDLE);
  EXPECT_EQ(chip(2).level(), api::LEVEL_SEPARATE);
}

TEST_F(DriverAnswers, ANoticeBesideAGraverFaultDoesNotOutlastIt) {
  Install("910b").Raise(1, kUnlisted, sim::Event::kLost, 0);
  node().Raise(1, 0x80C98001, sim::Event::kLost, 2);
  LaunchUntilReady();
  node().Clear(1, 0x80C98001);
  EXPECT_TRUE(Eventually([&] { return chip(1).level() == api::LEVEL_NOT_HANDLE; }));
}

TEST_F(DriverAnswers, AHarmlessCodeDoesNotHideALostHeartbeat) {
  Install("910b").SetMessageTimeout(10ms);
  node().Raise(1, 0x81078603, sim::Event::kLost);
  node().SetDead(1, true);
  LaunchUntilReady();
  EXPECT_EQ(chip(1).level(), api::LEVEL_RESTART);
}

TEST_F(DriverAnswers, AChipThatIsSplitForVirtualMachinesIsNotOffered) {
  Install("310p").SetSplitForVms(1, true);
  LaunchUntilReady();
  EXPECT_THAT(chip(1).withheld(), HasSubstr("split for virtual machines"));
  EXPECT_EQ(chip(0).withheld(), "");
}

TEST_F(DriverAnswers, ACardWhoseMcuIsSilentIsOffered) {
  Install("310p").Fail({1, "get_product_type"});
  LaunchUntilReady();
  EXPECT_EQ(chip(1).withheld(), "");
  EXPECT_EQ(chip(1).product(), "");
  node().Heal();
  EXPECT_TRUE(Eventually([&] { return chip(1).product() == "Atlas 300I Pro"; }));
}

TEST_F(DriverAnswers, ADuoIsKnownByItsBoardWhenItsMcuIsSilent) {
  Install("310p-duo-a").Fail({.name = "get_product_type"});
  LaunchUntilReady();
  EXPECT_EQ(chip(0).product(), "Atlas 300I DuoA");
}

TEST_F(DriverAnswers, MixedInsertWithholdsOnlyTheCardsWhoseModelCannotBeTold) {
  Install("310p-mixed").Fail({.name = "get_product_type"});
  settings_.allocation.mixed_insert = true;
  LaunchUntilReady();
  EXPECT_THAT(chip(0).withheld(), HasSubstr("mixedInsert"));
  EXPECT_EQ(chip(2).product(), "Atlas 300V");
  EXPECT_EQ(chip(2).withheld(), "");
  node().Heal();
  EXPECT_TRUE(Eventually([&] { return chip(0).withheld().empty(); }));
}

TEST_F(DriverAnswers, ARefusedSubscriptionStaysRefusedAndPollsFindTheFault) {
  Install("910b").SetSubscribersFull(true);
  LaunchUntilReady();
  ASSERT_TRUE(Eventually([&] { return node().calls({.name = "subscribe_fault_event"}) > 2; }));
  EXPECT_THAT(Scrape(), HasSubstr("\nnpud_driver_subscribed 0"));
  EXPECT_THAT(service_->Degraded(), HasSubstr("npud restart monitor"));
  node().Raise(4, 0x80E3A201);
  EXPECT_TRUE(Eventually([&] { return chip(4).level() == api::LEVEL_SEPARATE; }));
}

TEST_F(DriverAnswers, ASubscriptionThatWorksLateCounts) {
  Install("910b").Hang({.name = "subscribe_fault_event"});
  settings_.driver.call_timeout = 200ms;
  LaunchUntilReady();
  ASSERT_TRUE(Eventually([&] { return testing::Value(Scrape(), HasSubstr("stuck_calls 1")); }));
  node().Heal();
  EXPECT_TRUE(Eventually([&] { return testing::Value(Scrape(), HasSubstr("_subscribed 1")); }));
  EXPECT_EQ(node().calls({.name = "subscribe_fault_event"}), 1);
}

}  // namespace
}  // namespace npud::monitor
