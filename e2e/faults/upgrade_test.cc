// The driver is upgraded, or the hardware changed, under the real binary.
#include "e2e/faults/published.h"

namespace npud::e2e {
namespace {

using namespace testing;

TEST(DriverUpgrade, ChipsAreWithheldWithoutADriverAndComeBackOnTheNewOne) {
  Suite suite("910b");
  suite.Start("driver: {pollPeriod: 2s}");
  ASSERT_THAT(suite.kubelet.Admit("running", 1), IsOk());
  ASSERT_EQ(suite.Cli({"isolate", "7"}).status, 0);

  suite.driver.RemoveDriver();
  EXPECT_FALSE(suite.kubelet.Admit("early", 1).ok());
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), SizeIs(Ge(7)));
  ASSERT_EVENTUALLY(suite.driver.driver_in_use(), false);
  ASSERT_EVENTUALLY(suite.npud().Http("/readyz").body, HasSubstr("waiting for the driver"));
  EXPECT_EQ(suite.Metric(R"(npud_chip_state{chip="0",state="held"})"), 1) << "it is not faulty";

  suite.driver.InstallDriver("26.0.0");
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-7"));
  ASSERT_EVENTUALLY(suite.Cli({"status"}).output, HasSubstr("driver 26.0.0"));
  EXPECT_THAT(suite.kubelet.Admit("next", 1), IsOk());
  EXPECT_THAT(suite.npud().Log(), Not(HasSubstr("40F84E00")));
}

TEST(DriverUpgrade, AReinstallThatNpudNeverSawHalfDoneIsLoadedToo) {
  Suite suite("910b");
  suite.Start();
  const pid_t monitor = suite.Pids()["monitor"];
  suite.driver.BetweenCalls([&] { kill(monitor, SIGSTOP); });
  suite.driver.InstallDriver("26.0.0");
  kill(monitor, SIGCONT);
  ASSERT_EVENTUALLY(suite.Cli({"status"}).output, HasSubstr("driver 26.0.0"));
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(), SizeIs(8));
}

TEST(DriverUpgrade, AChipWhoseDeviceNodeIsGoneIsWithheld) {
  Suite suite("910b");
  suite.Start();
  ASSERT_THAT(RemoveAll(suite.root / "dev/davinci2"), IsOk());
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-2"));
  EXPECT_THAT(TextAt(suite.Chip("Ascend910-2"), "reason"), HasSubstr("davinci2 has been removed"));
}

TEST(DriverUpgrade, APauseLetsGoOfTheDriverUntilItIsEnded) {
  Suite suite("910b");
  suite.Start();
  ASSERT_THAT(suite.kubelet.Admit("running", 1), IsOk());
  ASSERT_TRUE(suite.driver.driver_in_use());

  EXPECT_THAT(suite.Cli({"pause"}), FieldsAre(0, "paused " + suite.node_name() + "\n"));
  EXPECT_FALSE(suite.driver.driver_in_use());
  const uint64_t calls = suite.driver.calls();
  EXPECT_EQ(suite.Cli({"pause"}).status, 0);
  suite.Crash();
  suite.Start();
  EXPECT_THAT(suite.kubelet.Unhealthy(), SizeIs(Ge(7)));
  EXPECT_EQ(TextAt(suite.Chip("Ascend910-0"), "state"), "held");
  EXPECT_EQ(TextAt(suite.Chip("Ascend910-1"), "reason"), "npud is paused");
  EXPECT_EQ(suite.Metric(R"(npud_chip_unknown{chip="1"})"), 0);
  EXPECT_THAT(suite.Cli({"explain", "1"}).output, HasSubstr("npud resume"));
  EXPECT_THAT(suite.Cli({"doctor"}).output, HasSubstr("not checked while npud is paused"));
  ASSERT_EQ(suite.Cli({"release", "1"}).status, 0);
  EXPECT_THAT(ItemsAt(suite.Status(), "chips"), SizeIs(8)) << "the chip was taken for missing";
  EXPECT_EQ(suite.driver.calls(), calls);

  suite.driver.InstallDriver("26.0.0");
  EXPECT_EQ(suite.Cli({"resume"}).status, 0);
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(), SizeIs(8));
  ASSERT_EVENTUALLY(suite.Cli({"status"}).output, HasSubstr("driver 26.0.0"));
}

TEST(DriverUpgrade, APauseEndsAMonitorWhoseDriverHangs) {
  Suite suite("910b");
  suite.Start();
  suite.driver.Hang({});
  EXPECT_EQ(suite.Cli({"pause"}).status, 0);
  EXPECT_FALSE(suite.driver.driver_in_use());
}

TEST(NewHardware, ChipsThatAllComeLateAreFound) {
  Suite suite("910b");
  for (const int chip : suite.driver.chips()) suite.driver.SetHidden(chip, true);
  const Instance& npud = suite.Launch();
  ASSERT_EVENTUALLY(npud.Http("/readyz").body, HasSubstr("the driver"));
  ASSERT_EVENTUALLY(suite.driver.calls({.name = "init"}), Gt(0));
  for (const int chip : suite.driver.chips()) suite.driver.SetHidden(chip, false);
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(), SizeIs(8));
}

TEST(NewHardware, AChipThatFailsToTellItsDieIdIsWithheldIfItCouldBeAnIsolatedOne) {
  Suite suite("910b");
  suite.Start();
  ASSERT_EQ(suite.Cli({"isolate", "1"}).status, 0);
  suite.Crash();
  for (const int chip : {1, 3}) suite.driver.Fail({chip, "get_device_die"});
  suite.Start();
  EXPECT_THAT(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-1", "Ascend910-3"));
  suite.driver.Heal();
  suite.driver.Fail({3, "get_device_die"});
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-1"));
}

TEST(NewHardware, AnA3DieThatIsDownAtTheStartDoesNotPassForAnother) {
  Suite suite("a3");
  suite.driver.SetMessageTimeout(10ms);
  suite.Start("driver: {singleDieMode: true}");
  suite.Crash();
  suite.driver.SetBooting(0, true);
  suite.Start("driver: {singleDieMode: true}");
  EXPECT_THAT(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-0"));
  const auto card_of_chip_10 = [&] {
    const Json file =
        ParseJson(ReadFile(suite.root / "var/lib/npud/topology/node.json").value_or(""))
            .value_or(Json());
    return ItemsAt(file, "chips").size() == 16 ? IntAt(ItemsAt(file, "chips")[10], "cardId") : -1;
  };
  ASSERT_EVENTUALLY(card_of_chip_10(), 6) << "it has logic ID 0";
}

// `chips` are lines of a node's description.
void Reboot(Suite& suite, const std::string& product, const std::string& chips) {
  suite.Crash();
  suite.driver = sim::Simulator::Install(
      suite.root.path(),
      suite.root.Write("node.yaml", "{family: 310p, chip_name: 310P3, ai_cores: 8, " + product +
                                        ", chips: [" + chips + "]}"));
  suite.Start();
}

TEST(NewHardware, IsolationStaysWithTheCardAndNoPhantomRemains) {
  constexpr const char* kResource = "huawei.com/Ascend310P";
  const std::string pro = "board: 0x64, product: Atlas 300I Pro";
  Suite suite("310p-duo");
  suite.Start();
  ASSERT_EQ(suite.Cli({"isolate", "1"}).status, 0);

  Reboot(
      suite, pro,
      "{physical: 0, logic: 0, card: 4, serial: 50}, {physical: 1, logic: 1, card: 6, serial: 51}");
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(kResource), SizeIs(2));
  EXPECT_THAT(suite.kubelet.Unhealthy(kResource), IsEmpty());
  ASSERT_EQ(suite.Cli({"isolate", "0"}).status, 0);

  Reboot(
      suite, pro,
      "{physical: 0, logic: 0, card: 4, serial: 51}, {physical: 1, logic: 1, card: 6, serial: 50}");
  EXPECT_THAT(suite.kubelet.Unhealthy(kResource), ElementsAre("Ascend310P-1"));
  EXPECT_THAT(suite.kubelet.Healthy(kResource), ElementsAre("Ascend310P-0"));
}

}  // namespace
}  // namespace npud::e2e
