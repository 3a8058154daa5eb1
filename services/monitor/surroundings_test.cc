// Links and ports, switches, DPUs, hangs and policy files: what the monitor watches besides the
// driver's list of faults.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "e2e/fixtures/running_monitor.h"

namespace npud::monitor {
namespace {

using testing::HasSubstr;

class Surroundings : public RunningMonitor {
 protected:
  // The codes are sorted and separated by spaces.
  testing::AssertionResult GetsFaults(int id, const std::string& expected) {
    return Eventually([&] {
      std::set<std::string> codes;
      for (const api::Fault& fault : chip(id).faults()) codes.insert(fault.code());
      return fmt::to_string(fmt::join(codes, " ")) == expected;
    });
  }

  std::vector<std::string> Dpus() const {
    std::vector<std::string> lines;
    for (const auto& dpu : hardware().dpus().interfaces()) {
      lines.push_back(
          fmt::format("{} {} {}", dpu.name(), dpu.state(), fmt::join(dpu.chips(), ",")));
    }
    return lines;
  }

  void SelectDpus(const std::string& bus) {
    root_.Write(
        "user/mindx-dl/dpu/dpu-config.json",
        R"({"configList":[{"busType":")" + bus + R"(","selectors":{"vendor":["0x19E5"]}}]})");
  }
};

TEST_F(Surroundings, ALinkThatIsDownWithoutAnEventIsFoundByTheTool) {
  Install("910b").SetLink(5, false);
  LaunchUntilReady();
  ASSERT_TRUE(GetsFaults(5, "81078603"));
  EXPECT_EQ(chip(5).level(), api::LEVEL_NORMAL);
  node().SetLink(5, true);
  EXPECT_TRUE(GetsFaults(5, ""));
}

TEST_F(Surroundings, AToolThatFailsIsNoLinkThatIsDown) {
  Install("910b").Fail({0, "hccn_tool"});
  node().SetLink(7, false);
  LaunchUntilReady();
  ASSERT_TRUE(GetsFaults(7, "81078603"));  // the chips are checked in order
  EXPECT_TRUE(chip(0).faults().empty());
}

TEST_F(Surroundings, AToolThatNeverEndsCostsOnlyItsOwnChipsChecks) {
  root_.Write("proc/1000/stat", "1 (a) S 0 0 0 0 0 0 0 0 0 0 7 3 0 0");
  Install("910b").Hang({0, "hccn_tool"});
  node().SetLink(7, false);
  node().SetProcesses(3, {1000});
  settings_.driver.call_timeout = 10min;  // so it is not killed while the test lasts
  settings_.faults.hang_sample_period = 20ms;
  LaunchUntilReady();
  EXPECT_TRUE(GetsFaults(7, "81078603"));
  EXPECT_TRUE(GetsFaults(3, "200001002"));
  EXPECT_EQ(node().calls({0, "hccn_tool"}), 1);
  EXPECT_EQ(chip(0).withheld(), "");
  node().Heal();
}

TEST_F(Surroundings, ASwitchLibraryThatHangsDoesNotHoldBackTheChips) {
  Install("a3").Hang({.name = "switch_get_fault_info"});
  settings_.driver.call_timeout = 10min;
  LaunchUntilReady();
  EXPECT_FALSE(hardware().has_switches());
  node().Heal();
  EXPECT_TRUE(Eventually([&] { return hardware().has_switches(); }));
}

TEST_F(Surroundings, A5CountsItsEthernetPorts) {
  Install("a5-server");
  LaunchUntilReady();
  node().SetPort(2, 0, 8, false);
  node().Raise(2, 0x81078607);
  ASSERT_TRUE(GetsFaults(2, "110000002 81078607"));
  EXPECT_EQ(chip(2).network_level(), api::LEVEL_SUB_HEALTH);
  node().SetPort(2, 1, 8, false);
  ASSERT_TRUE(GetsFaults(2, "110001024 81078607"));
  node().SetPort(2, 0, 8, true);
  node().Clear(2, 0x81078607);
  ASSERT_TRUE(GetsFaults(2, "110000002 81078607"));
  node().SetPort(2, 1, 8, true);
  EXPECT_TRUE(GetsFaults(2, ""));
}

TEST_F(Surroundings, AnUnwiredPortDoesNotKeepAFaultAlive) {
  Install("a5");
  LaunchUntilReady();
  node().SetPort(1, 0, 3, false);
  node().Raise(1, 0x81B18603);
  ASSERT_TRUE(GetsFaults(1, "020001002 81B18603"));
  node().SetPort(1, 0, 3, true);
  node().Clear(1, 0x81B18603);
  EXPECT_TRUE(GetsFaults(1, ""));
}

TEST_F(Surroundings, SwitchFaultsGiveTheNodeAStatusAndLeaveTheChipsAlone) {
  const dcmi::SwitchEvent whole_chip{0x00f103b6, 155908, 1, 0, 2, dcmi::kWholeSwitchChip};
  const dcmi::SwitchEvent port{0x00f1fef5, 155912, 1, 4, 3, 17};
  Install("a3").RaiseSwitchFault(whole_chip);
  LaunchUntilReady();
  ASSERT_EQ(hardware().switches().faults_size(), 1);
  EXPECT_EQ(hardware().switches().faults(0).code(), "[0x00f103b6,155908,na,na]");
  EXPECT_EQ(hardware().switches().level(), api::LEVEL_SUB_HEALTH);

  node().RaiseSwitchFault(port);
  ASSERT_TRUE(Eventually([&] { return hardware().switches().level() == api::LEVEL_SEPARATE; }));
  for (const api::Chip& each : hardware().chips()) EXPECT_EQ(each.level(), api::LEVEL_NORMAL);
  node().ClearSwitchFault(port);
  node().ClearSwitchFault(whole_chip, sim::Event::kLost);
  EXPECT_TRUE(Eventually([&] { return hardware().switches().faults().empty(); }));
}

TEST_F(Surroundings, A3WorksWithoutItsSwitchLibrary) {
  Install("a3").Fail({.name = "switch_init"});
  LaunchUntilReady();
  EXPECT_FALSE(hardware().has_switches());
  EXPECT_THAT(service_->Degraded(), HasSubstr("switch faults are not watched"));
}

TEST_F(Surroundings, DpusOnTheUnifiedBusServeHalfANodeEach) {
  Install("a5");
  SelectDpus("ub");
  LaunchUntilReady();
  EXPECT_THAT(Dpus(), testing::ElementsAre("dpu0 up 0,1,2,3", "dpu1 up 0,1,2,3", "dpu2 up 4,5,6,7",
                                           "dpu3 up 4,5,6,7"));
  node().SetDpu("dpu2", false);
  EXPECT_TRUE(Eventually([&] { return Dpus()[2] == "dpu2 down 4,5,6,7"; }));
}

TEST_F(Surroundings, DpusOnPcieAreFoundAtAddressesWithLetters) {
  Install("a5-x86");
  SelectDpus("pcie");
  LaunchUntilReady();
  EXPECT_THAT(Dpus(),
              testing::ElementsAre("dpu0 up 0", "dpu1 up 1,2,3", "dpu2 up 4", "dpu3 up 5,6,7"));
}

TEST_F(Surroundings, AChipWhoseSixtyFourProcessesIdleHangsUntilItWorksAgain) {
  std::vector<int> pids;
  for (int pid = 1000; pid < 1064; ++pid) {
    pids.push_back(pid);
    root_.Write(fmt::format("proc/{}/stat", pid), "1 (a) b) S 0 0 0 0 0 0 0 0 0 0 7 3 0 0");
  }
  Install("910b").SetProcesses(3, pids);
  settings_.faults.hang_sample_period = 20ms;
  LaunchUntilReady();
  ASSERT_TRUE(GetsFaults(3, "200001002"));
  EXPECT_EQ(chip(3).process_ids_size(), 64);
  LetPollsPass();
  EXPECT_EQ(hardware().events_size(), 1) << "a poll of the driver's list erased the hang";
  node().SetActivity(3, 80, 0);
  EXPECT_TRUE(GetsFaults(3, ""));
}

TEST_F(Surroundings, AnEditedPolicyFileAppliesAndABadEditDoesNot) {
  Install("910b").Raise(0, 0x80E3A201);
  LaunchUntilReady();
  root_.Write("usr/local/faultCode.json", R"({"SubHealthFaultCodes": ["80E3A201"]})");
  ASSERT_TRUE(Eventually([&] { return chip(0).level() == api::LEVEL_SUB_HEALTH; }));

  root_.Write("usr/local/faultCode.json", R"({"SubHealthFaultCodes": ["80E3A2O1"]})");
  ASSERT_TRUE(Eventually([&] { return service_->Degraded().ends_with("is not a code"); }));
  EXPECT_THAT(Scrape(), HasSubstr("npud_fault_policy_refused{file=\"faultCode.json\"} 1"));
  EXPECT_EQ(chip(0).level(), api::LEVEL_SUB_HEALTH);

  ASSERT_TRUE(RemoveAll(root_ / "usr/local/faultCode.json").ok());
  EXPECT_TRUE(Eventually([&] { return chip(0).level() == api::LEVEL_SEPARATE; }));
  EXPECT_EQ(service_->Degraded(), "");
}

}  // namespace
}  // namespace npud::monitor
