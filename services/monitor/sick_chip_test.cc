// One driver call at a time, and a chip that hangs costs only itself. The fixture fails any test in
// which the simulator has seen two calls that the vendor forbids together.
#include "e2e/fixtures/running_monitor.h"

namespace npud::monitor {
namespace {

constexpr uint32_t kFatal = 0x80E3A201;

class SickChip : public RunningMonitor {
 protected:
  // No test outlasts this, so whatever happens has not waited for a deadline.
  SickChip() { settings_.driver.call_timeout = 10min; }
};

TEST_F(SickChip, NoCallsOverlapOnASlowDriver) {
  Install("a3").Delay({}, 1ms);
  settings_.faults.hang_sample_period = 20ms;
  LaunchUntilReady();
  node().Raise(9, kFatal, sim::Event::kLost);
  EXPECT_TRUE(Eventually([&] { return chip(9).level() == api::LEVEL_SEPARATE; }));
  LetPollsPass();
}

class HungAtStart : public SickChip, public testing::WithParamInterface<const char*> {};

TEST_P(HungAtStart, HoldsBackNoOtherChipAndIsNotCalledAgain) {
  Install("910b").Hang({1, GetParam()});
  node().Raise(6, kFatal);
  LaunchUntilReady();
  EXPECT_EQ(chip(6).level(), api::LEVEL_SEPARATE);
  EXPECT_EQ(chip(0).withheld(), "");
  EXPECT_NE(chip(1).withheld(), "");
  EXPECT_EQ(chip(1).level(), api::LEVEL_NORMAL);

  const uint64_t calls = node().calls({.chip = 1});
  LetPollsPass();
  EXPECT_EQ(node().calls({.chip = 1}), calls);
  node().Heal();
  EXPECT_TRUE(Eventually([&] { return chip(1).withheld().empty() && !chip(1).ip().empty(); }));
}

INSTANTIATE_TEST_SUITE_P(Calls, HungAtStart,
                         testing::Values("get_device_health", "get_device_chip_info",
                                         "get_device_die", "get_device_info", "get_device_ip"));

TEST_F(SickChip, ThatAnA5SubscribesThroughHoldsBackNoOther) {
  Install("a5").Hang({.name = "subscribe_fault_event"});
  node().Raise(6, kFatal);
  LaunchUntilReady();
  EXPECT_EQ(chip(6).level(), api::LEVEL_SEPARATE);
}

TEST_F(SickChip, ItsOwnFaultIsPublishedWhileItsIdentityHangs) {
  Install("910b").Hang({1, "get_device_die"});
  node().Raise(1, kFatal);
  LaunchUntilReady();
  EXPECT_EQ(chip(1).level(), api::LEVEL_SEPARATE);
}

TEST_F(SickChip, RaisesNoLastingAlarmForAQueryThatFailedBeforeItBroke) {
  Install("910b");
  LaunchUntilReady();
  node().Fail({1, "get_device_info"});
  ASSERT_TRUE(Eventually([&] { return !service_->Degraded().empty(); }));
  node().Raise(1, kFatal);
  EXPECT_TRUE(Eventually([&] { return service_->Degraded().empty(); }));
  EXPECT_EQ(chip(1).level(), api::LEVEL_SEPARATE);
}

TEST_F(SickChip, IsSentNoMessageOnceItIsKnownToBeDead) {
  Install("910b").SetMessageTimeout(10ms);
  LaunchUntilReady();
  node().SetDead(1, true);
  ASSERT_TRUE(Eventually([&] { return chip(1).level() == api::LEVEL_RESTART; }));
  LetPollsPass();
  const auto messages = [&] {
    return node().calls({1, "get_device_info"}) + node().calls({1, "get_device_die"});
  };
  const uint64_t before = messages();
  const uint64_t refreshes = node().calls({0, "get_device_die"});
  ASSERT_TRUE(Eventually([&] { return node().calls({0, "get_device_die"}) > refreshes + 1; }));
  EXPECT_EQ(messages(), before);
}

TEST_F(SickChip, AVnpuChangeNeverRunsBesideAnother) {
  Install("310p").Hang({1, "create_vdevice"});
  LaunchUntilReady();
  int created = 0;
  std::vector<Handle> requests;
  for (const int id : {1, 2}) {
    api::CreateVnpuRequest request;
    request.set_chip(id);
    request.set_template_name("vir02");
    requests.push_back(hardware_->client().Call(
        api::Monitor::kCreateVnpu, request, 1min,
        [&](const absl::StatusOr<api::Vnpu>& vnpu) { created += vnpu.ok() ? 1 : 0; }));
    ASSERT_TRUE(Eventually([&] { return node().calls({1, "create_vdevice"}) == 1; }));
  }
  node().Raise(3, kFatal, sim::Event::kLost);
  ASSERT_TRUE(Eventually([&] { return chip(3).level() == api::LEVEL_SEPARATE; }));
  EXPECT_EQ(node().calls({2, "create_vdevice"}), 0);
  node().Heal();
  EXPECT_TRUE(Eventually([&] { return created == 2; }));
}

}  // namespace
}  // namespace npud::monitor
