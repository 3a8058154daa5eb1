#include <gmock/gmock.h>
#include <sys/stat.h>

#include "common/driver/driver_paths.h"
#include "e2e/fixtures/running_monitor.h"

namespace npud::monitor {
namespace {

using testing::HasSubstr;

constexpr uint32_t kFatal = 0x80E3A201;

class DriverTrouble : public RunningMonitor {
 protected:
  testing::AssertionResult NotReadyBecause(std::string_view text) {
    return Eventually([&] { return service_->NotReady().find(text) != std::string::npos; });
  }
};

TEST_F(DriverTrouble, ADriverThatComesLateIsPickedUp) {
  Launch();
  ASSERT_TRUE(NotReadyBecause("libdcmi.so is in none of"));
  Install("910b").Fail({.name = "init"});
  ASSERT_TRUE(NotReadyBecause("dcmi_init returned -8005"));
  node().Heal();
  EXPECT_TRUE(Eventually([&] { return hardware().chips_size() == 8; }));
  EXPECT_EQ(service_->NotReady(), "");
}

TEST_F(DriverTrouble, ALibraryThatAnotherUserCouldReplaceIsRefused) {
  Install("910b");
  const Path folder = root_ / "usr/local/Ascend/driver";
  chmod(folder.c_str(), 0775);
  Launch();
  ASSERT_TRUE(NotReadyBecause("another user may write " + folder.string()));
  EXPECT_EQ(node().calls(), 0);
  chmod(folder.c_str(), 0755);
  EXPECT_TRUE(Eventually([&] { return hardware().chips_size() == 8; }));
}

TEST_F(DriverTrouble, TheFirstListHasTheFaultsThatWereThereBefore) {
  Install("910b").Raise(6, kFatal);
  node().Delay({6, "get_device_errorcode"}, 100ms);
  LaunchUntilReady();
  EXPECT_EQ(chip(6).level(), api::LEVEL_SEPARATE);
}

TEST_F(DriverTrouble, WithoutSavedStateNoChipIsListedBeforeTheConfigMapIsKnown) {
  Install("910b");
  settings_.kubernetes.enabled = true;
  Launch();
  ASSERT_TRUE(NotReadyBecause("no saved state"));
  EXPECT_EQ(hardware().chips_size(), 0);
}

TEST_F(DriverTrouble, EventsAloneCarryAFaultAndItsRecovery) {
  Install("910b");
  settings_.driver.poll_period = 30min;
  LaunchUntilReady();
  node().Raise(4, kFatal);
  ASSERT_TRUE(Eventually([&] { return chip(4).level() == api::LEVEL_SEPARATE; }));
  node().Clear(4, kFatal);
  EXPECT_TRUE(Eventually([&] { return chip(4).level() == api::LEVEL_NORMAL; }));
}

TEST_F(DriverTrouble, PollsMakeUpForLostEvents) {
  Install("910b");
  LaunchUntilReady();
  node().Raise(4, kFatal, sim::Event::kLost);
  ASSERT_TRUE(Eventually([&] { return chip(4).level() == api::LEVEL_SEPARATE; }));
  node().Clear(4, kFatal, sim::Event::kLost);
  EXPECT_TRUE(Eventually([&] { return chip(4).level() == api::LEVEL_NORMAL; }));
}

TEST_F(DriverTrouble, AFailedSubscriptionIsTriedAgain) {
  Install("910b").Fail({.name = "subscribe_fault_event"});
  LaunchUntilReady();
  EXPECT_THAT(Scrape(), HasSubstr("\nnpud_driver_subscribed 0"));
  node().Heal();
  EXPECT_TRUE(
      Eventually([&] { return Scrape().find("\nnpud_driver_subscribed 1") != std::string::npos; }));
}

TEST_F(DriverTrouble, AChipWhoseCallsAllFailIsUnknownAndNotFaulty) {
  Install("910b").Fail({.chip = 5});
  LaunchUntilReady();
  EXPECT_EQ(hardware().chips_size(), 8);
  EXPECT_THAT(chip(5).withheld(), HasSubstr("-8005"));
  EXPECT_EQ(chip(5).level(), api::LEVEL_NORMAL);
  EXPECT_THAT(service_->Degraded(), HasSubstr("chip 5"));
  node().Heal();
  ASSERT_TRUE(Eventually([&] { return chip(5).withheld().empty(); }));
  EXPECT_EQ(chip(5).ip(), "192.0.2.15");
}

TEST_F(DriverTrouble, AHungCallCostsOneChipAndOneThread) {
  Install("910b");
  settings_.driver.call_timeout = 1s;
  LaunchUntilReady();
  node().Hang({.chip = 1});
  ASSERT_TRUE(Eventually([&] { return !chip(1).withheld().empty(); }));
  EXPECT_THAT(chip(1).withheld(), HasSubstr("driver call"));
  EXPECT_EQ(chip(1).level(), api::LEVEL_NORMAL);
  EXPECT_THAT(Scrape(), HasSubstr("npud_chip_unknown{chip=\"1\"} 1"));

  const size_t threads = NamesIn("/proc/self/task").size();
  node().Raise(2, kFatal, sim::Event::kLost);
  ASSERT_TRUE(Eventually([&] { return chip(2).level() == api::LEVEL_SEPARATE; }));
  for (int i = 0; i < 4; ++i) LetPollsPass();
  EXPECT_LE(NamesIn("/proc/self/task").size(), threads + 2);  // gRPC's own pools vary
  node().Heal();
  EXPECT_TRUE(Eventually([&] { return chip(1).withheld().empty(); }));
}

}  // namespace
}  // namespace npud::monitor
