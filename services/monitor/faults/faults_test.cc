#include "e2e/fixtures/monitor_model.h"

namespace npud::monitor {
namespace {

using testing::HasSubstr;

class Faults : public TestRig {
 protected:
  static std::string FrequencyRule(const std::string& handling) {
    return R"({"FaultFrequency": [{"EventId": ["80C98000"], "TimeWindow": 60, "Times": 2,)"
           R"( "ReleaseTimeWindow": 600, "FaultHandling": ")" +
           handling + R"("}]})";
  }

  void RecordIsolation(std::initializer_list<int> chips, const std::string& reasons) {
    recorded_->mutable_chips()->Add(chips.begin(), chips.end());
    recorded_->set_reasons_json(reasons);
  }
};

TEST_F(Faults, NetworkFaultsAndChipFaultsAreJudgedApart) {
  Start();
  Raise(0, kLinkDown);
  Pass(21s);
  EXPECT_EQ(chip(0).network_level(), api::LEVEL_PRE_SEPARATE);
  EXPECT_EQ(level(0), api::LEVEL_NORMAL);
  Raise(1, kFatal);
  EXPECT_EQ(chip(1).network_level(), api::LEVEL_NORMAL);
}

TEST_F(Faults, AHarmlessKnownCodeDoesNotHideAnUnknownCriticalOne) {
  Start();
  Raise(0, 0x80818200);
  Raise(0, 0x12345678, 1);
  EXPECT_EQ(level(0), api::LEVEL_NOT_HANDLE);
  Raise(0, 0x12345679, 3);
  EXPECT_EQ(level(0), api::LEVEL_SEPARATE);
}

TEST_F(Faults, AnUnknownCodeThatOnlyAPollFindsIsNotHarmless) {
  driver_[0].codes = {0x12345678};
  Start();
  EXPECT_EQ(level(0), api::LEVEL_SEPARATE);
}

TEST_F(Faults, AOneOffLastsOnePollPeriodAndCounts) {
  Start();
  Send(0, kTwiceIsolates, api::FaultEvent::ONE_OFF);
  Pass(4s);
  EXPECT_EQ(level(0), api::LEVEL_RESTART_REQUEST);
  Pass(1s);
  EXPECT_EQ(level(0), api::LEVEL_NORMAL);
  EXPECT_EQ(model_->View().events_size(), 1);
  Send(0, kTwiceIsolates, api::FaultEvent::ONE_OFF);
  EXPECT_EQ(level(0), api::LEVEL_MANUALLY_SEPARATE);
}

TEST_F(Faults, ARecoveryIsDiscardedWhileTheCodeIsStillListed) {
  Start();
  Raise(0, kFatal);
  Send(0, kFatal, api::FaultEvent::RECOVERED);
  EXPECT_EQ(level(0), api::LEVEL_SEPARATE);
}

TEST_F(Faults, APollThatBeganBeforeAnEventCannotUndoIt) {
  Start();
  const Ticket early = model_->DrawTicket();
  Raise(0, kFatal);
  now_.steady += 60'000;
  model_->OnReading(now_, 0, {.ticket = early});
  EXPECT_EQ(level(0), api::LEVEL_SEPARATE);
}

TEST_F(Faults, OneFaultCountsOnceThroughPollsRepeatedEventsAndRestarts) {
  Start();
  driver_[0].codes = {kTwiceIsolates};
  PollAll();
  Raise(0, kTwiceIsolates);
  Raise(0, kTwiceIsolates);
  Restart();
  EXPECT_EQ(level(0), api::LEVEL_RESTART_REQUEST);
  Clear(0, kTwiceIsolates);
  Restart();
  Raise(0, kTwiceIsolates);
  EXPECT_EQ(level(0), api::LEVEL_MANUALLY_SEPARATE);
}

TEST_F(Faults, AFaultThatFlapsFasterThanPollsCountsEachTime) {
  Start();
  driver_[0].codes = {kTwiceIsolates};
  for (const auto assertion :
       {api::FaultEvent::OCCURRED, api::FaultEvent::RECOVERED, api::FaultEvent::OCCURRED}) {
    model_->OnEvent(now_, {0, kTwiceIsolates, assertion, 2});
  }
  EXPECT_EQ(level(0), api::LEVEL_MANUALLY_SEPARATE);
}

TEST_F(Faults, OccurrencesOutsideTheWindowDoNotCount) {
  Start();
  Flash(0, kTwiceIsolates);
  Pass(24h);
  Flash(0, kTwiceIsolates);
  EXPECT_EQ(level(0), api::LEVEL_NORMAL);
}

TEST_F(Faults, IsolationLastsUntilAnOperatorEndsIt) {
  Start();
  Flash(0, kTwiceIsolates);
  Flash(0, kTwiceIsolates);
  Pass(1000h);
  Restart();
  EXPECT_EQ(level(0), api::LEVEL_MANUALLY_SEPARATE);
  Release(0);
  EXPECT_EQ(level(0), api::LEVEL_NORMAL);
  EXPECT_EQ(model_->View().notices(0).released(0).code(), "80C98000");
  Flash(0, kTwiceIsolates);
  EXPECT_EQ(level(0), api::LEVEL_NORMAL) << "the count starts afresh";
}

TEST_F(Faults, ALinkIsUnhealthyAfterTwentySecondsDownUntilAMinuteUp) {
  Start();
  Flash(0, kLinkDown, 19s);
  EXPECT_EQ(chip(0).network_level(), api::LEVEL_NORMAL);
  Flash(0, kLinkDown, 20s);
  Pass(59s);
  Flash(0, kLinkDown);
  Pass(59s);
  EXPECT_EQ(chip(0).network_level(), api::LEVEL_PRE_SEPARATE);
  Pass(1s);
  EXPECT_EQ(chip(0).network_level(), api::LEVEL_NORMAL);
}

TEST_F(Faults, TheFifthLongOutageLastsTwoDaysEvenAcrossARestart) {
  Start();
  for (int i = 0; i < 20; ++i) Flash(0, kLinkDown);
  for (int i = 0; i < 5; ++i) {
    EXPECT_LT(chip(0).network_level(), api::LEVEL_MANUALLY_SEPARATE);
    Flash(0, kLinkDown, 30s);
  }
  Pass(47h);
  Restart();
  EXPECT_EQ(chip(0).network_level(), api::LEVEL_MANUALLY_SEPARATE);
  EXPECT_EQ(level(0), api::LEVEL_NORMAL);
  Pass(1h);
  EXPECT_EQ(chip(0).network_level(), api::LEVEL_NORMAL);
}

TEST_F(Faults, TheLinkDownSettingShortensTheRule) {
  options_.link_down_timeout = 3s;
  Start();
  Flash(0, kLinkDown, 3s);
  EXPECT_EQ(chip(0).network_level(), api::LEVEL_PRE_SEPARATE);
}

TEST_F(Faults, ALinkThatCameBackWhileTheMonitorWasDownDoesNotTimeOut) {
  Start();
  Raise(0, kLinkDown);
  driver_[0].codes.clear();
  now_.steady += 60'000;
  Restart();
  EXPECT_EQ(chip(0).network_level(), api::LEVEL_NORMAL);
}

TEST_F(Faults, AChangedRuleRewritesItsEscalationsAndARemovedOneEndsThem) {
  SetFile("faultCustomization.json", FrequencyRule("SeparateNPU"));
  Start();
  Flash(0, kTwiceIsolates);
  Flash(0, kTwiceIsolates);
  EXPECT_EQ(level(0), api::LEVEL_SEPARATE);
  SetFile("faultCustomization.json", FrequencyRule("SubHealthFault"));
  EXPECT_EQ(level(0), api::LEVEL_SUB_HEALTH);
  SetFile("faultCustomization.json", "{}");
  EXPECT_EQ(level(0), api::LEVEL_NORMAL);
}

TEST_F(Faults, TheLastGoodPolicySurvivesABadEditARestartAndAnOutage) {
  SetFile("faultCode.json", R"({"SeparateNPUCodes": ["80E3A201"]})");
  (*config_map_->mutable_files())["faultCode.json"] = R"({"SubHealthFaultCodes": ["80E3A201"]})";
  Start();
  Raise(0, kFatal);
  EXPECT_EQ(level(0), api::LEVEL_SUB_HEALTH) << "the ConfigMap beats the file";

  (*config_map_->mutable_files())["faultCode.json"] = "{";
  Restart();
  EXPECT_EQ(level(0), api::LEVEL_SUB_HEALTH);
  EXPECT_THAT(model_->View().notices(0).error(), HasSubstr("the ConfigMap's faultCode.json"));

  config_map_.reset();
  Restart();
  EXPECT_EQ(level(0), api::LEVEL_SUB_HEALTH);
  config_map_.emplace();
  Restart();
  EXPECT_EQ(level(0), api::LEVEL_SEPARATE);
}

TEST_F(Faults, EchoesOfAMemoryFaultAreDiscardedOnlyNearOne) {
  SetFile(
      "faultCustomization.json",
      R"({"FaultDuration": [{"EventId": ["80E01801"], "FaultTimeout": 30, "FaultHandling": "RestartNPU"}]})");
  Start();
  Raise(0, 0x80C98009);
  Raise(1, 0x80C98009);
  Pass(3s);
  Flash(0, kMemoryFault);
  EXPECT_EQ(level(1), api::LEVEL_NORMAL);
  Pass(10s);
  EXPECT_EQ(level(0), api::LEVEL_NORMAL);
  EXPECT_EQ(level(1), api::LEVEL_RESTART_REQUEST);
}

TEST_F(Faults, AUbPortDownOnOneChipIsolatesItButOnAllChipsDoesNot) {
  Start(api::FAMILY_A5, 3);
  for (int id = 0; id < 3; ++id) {
    Raise(id, kUbPortDown);
    Pass(100ms);
    EXPECT_LE(level(0), api::LEVEL_SUB_HEALTH);
  }
  EXPECT_EQ(chip(0).faults(1).code(), "020000002");
  Clear(1, kUbPortDown);
  EXPECT_EQ(level(0), api::LEVEL_SUB_HEALTH);
  Pass(1s);
  EXPECT_EQ(level(0), api::LEVEL_SEPARATE);
  EXPECT_EQ(level(1), api::LEVEL_NORMAL);
}

TEST_F(Faults, OtherFamiliesIgnoreTheUbPortCode) {
  Start();
  Raise(0, kUbPortDown);
  PollAll();
  EXPECT_TRUE(chip(0).faults().empty());
}

TEST_F(Faults, WithoutAutoStowingARecoveredChipWaitsForAnOperator) {
  options_.auto_stowing = false;
  Start();
  Raise(0, kFatal);
  Release(0, api::ReleaseRequest::READMIT_CHIP);  // too early
  Clear(0, kFatal);
  Flash(0, kLinkDown, 30s);
  Pass(1h);
  Restart();
  EXPECT_EQ(level(0), api::LEVEL_NORMAL);
  EXPECT_THAT(chip(0).withheld(), HasSubstr("readmitted"));
  Release(0, api::ReleaseRequest::READMIT_CHIP);
  EXPECT_EQ(chip(0).withheld(), "");
  EXPECT_TRUE(chip(0).network_awaits_readmission());
}

TEST_F(Faults, UpstreamsIsolationIsAdoptedOnceWhateverItsReasons) {
  RecordIsolation({1, 2, 17}, R"({
    "Ascend910-1": [{"upgrade_time": 5, "fault_code": "80c98000", "fault_level": "ManuallySeparateNPU", "upgrade_type": "FaultFrequency"}],
    "Ascend910-2": [{"fault_code": "AutofillFaultCode", "fault_level": "ManuallySeparateNPU", "upgrade_type": "FaultAutofill"}],
    "Ascend910-3": [{"fault_code": "80c98000", "fault_level": "ManuallySeparateNPU", "upgrade_type": "FaultFrequency"}]})");
  Start(api::FAMILY_910B, 18);
  EXPECT_EQ(chip(1).escalations(0).code(), "80C98000");
  EXPECT_EQ(chip(1).escalations(0).since_ms(), 5);
  for (const int id : {1, 2, 17}) EXPECT_EQ(level(id), api::LEVEL_MANUALLY_SEPARATE);
  EXPECT_EQ(level(3), api::LEVEL_NORMAL) << "an operator took it off the list";
  Release(2);
  Restart();
  EXPECT_EQ(level(2), api::LEVEL_NORMAL);
}

TEST_F(Faults, AListedChipStaysOutWhenTheReasonsAreUnreadable) {
  RecordIsolation({4}, "{oops");
  Start();
  EXPECT_EQ(level(4), api::LEVEL_MANUALLY_SEPARATE);
}

TEST_F(Faults, AStateSavedBeforeTheConfigMapWasReadTellsNoIsolation) {
  recorded_.reset();
  Start();
  Restart();
  EXPECT_THAT(model_->WaitingFor(), HasSubstr("ConfigMap"));
}

TEST_F(Faults, AChipThatHasGoneIsWithheldUntilAnOperatorLetsItGo) {
  Start();
  chips_.pop_back();
  Restart();
  EXPECT_EQ(chip(7).withheld(), "the driver does not list it");
  EXPECT_EQ(level(7), api::LEVEL_NORMAL);
  Release(7);
  EXPECT_EQ(model_->View().chips_size(), 7);
}

TEST_F(Faults, AFloodOfBogusCodesIsBounded) {
  Start();
  for (Code code = 1; code < 2000; ++code)
    model_->OnEvent(now_, {0, code, api::FaultEvent::OCCURRED, 0});
  EXPECT_LE(chip(0).faults_size(), 256);
  EXPECT_LE(model_->View().events_size(), 64);
  Pass(5s);
  EXPECT_TRUE(chip(0).faults().empty());
}

TEST(Timeline, FollowsUptimeWithinABootAndTheWallClockAcrossOne) {
  stored::Anchor anchor;
  const Timeline first({}, {"a", 100, 5'000});
  first.Stamp({"a", 200, 5'100}, anchor);
  const Millis saved = first.At({"a", 200, 5'100}).steady;
  const auto resumed = [&](const HostClocks& clocks) {
    return Timeline(anchor, clocks).At(clocks).steady - saved;
  };
  EXPECT_EQ(resumed({"a", 230, 999'999}), 30);
  EXPECT_EQ(resumed({"b", 7, 6'100}), 1'000);
  EXPECT_EQ(resumed({"b", 7, 0}), 0) << "a clock that went back must not stretch the timers";
}

TEST(HangDetector, NeedsIdleSamplesInARowAndTakesNoFailedMeasurementForOne) {
  const HangThresholds thresholds{.idle_samples = 2};
  const Activity idle{{7}, 0, 50, 1000, 3};
  Activity unmeasured = idle;
  unmeasured.traffic.reset();
  HangDetector detector;
  for (int i = 0; i < 5; ++i) EXPECT_FALSE(detector.Add(unmeasured, thresholds));
  EXPECT_FALSE(detector.Add(idle, thresholds));
  EXPECT_FALSE(detector.Add(idle, thresholds));
  EXPECT_TRUE(detector.Add(idle, thresholds));

  for (const Activity& busy :
       {Activity{{7}, 5, 50, 1000, 3}, Activity{{7}, 0, 51, 1000, 3}, Activity{{7}, 0, 50, 1100, 3},
        Activity{{7}, 0, 50, 1000, 8}, Activity{{8}, 0, 50, 1000, 3}, Activity{}}) {
    HangDetector hung = detector;
    EXPECT_FALSE(hung.Add(busy, thresholds));
  }
}

TEST(SwitchFaults, SixteenFaultyUplinksOfOneChipSeparateTheNode) {
  const Policy policy = BuiltInPolicy();
  SwitchFaults faults;
  faults.Apply({{0x12345678, 1, 2, 0, 0, 99}}, {});
  EXPECT_TRUE(faults.View(policy).faults().empty()) << "a code that is not configured";
  for (uint32_t port = 0; port < 16; ++port) {
    faults.Apply({{0x08520003, 0xFFFFFFFF, 2, 0, port % 2, 20 + port}}, {});
  }
  EXPECT_EQ(faults.View(policy).level(), api::LEVEL_NOT_HANDLE);
  for (uint32_t port = 0; port < 8; ++port)
    faults.Apply({{0x08520003, 0xFFFFFFFF, 2, 0, 1, port}}, {});
  EXPECT_EQ(faults.View(policy).level(), api::LEVEL_SEPARATE);
}

}  // namespace
}  // namespace npud::monitor
