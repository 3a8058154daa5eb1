#include "e2e/fixtures/monitor_model.h"

namespace npud::monitor {
namespace {

using stored::Reset;
using testing::ElementsAre;
using testing::IsEmpty;

class Resets : public TestRig {
 protected:
  Resets() { options_.hot_reset = HotReset::kOffline; }

  std::vector<int> Withheld() const {
    std::vector<int> ids;
    const api::Hardware view = model_->View();
    for (const api::Chip& each : view.chips()) {
      if (!each.reset_token().empty()) ids.push_back(each.physical_id());
    }
    return ids;
  }

  void EndCall(const absl::Status& status = absl::OkStatus()) {
    ASSERT_FALSE(calls_.empty());
    model_->OnResetCallEnded(now_, calls_.back().token, status);
    Settle();
  }

  void CureAndEndCall() {
    driver_.clear();
    EndCall();
  }

  void RaiseAndSettle(int id) {
    Raise(id, kNeedsReset);
    Pass(60s);
  }

  api::Notice LastNotice() const { return *model_->stored().notices().rbegin(); }
};

TEST_F(Resets, AreOffByDefault) {
  options_ = {};
  Start();
  RaiseAndSettle(0);
  EXPECT_THAT(Withheld(), IsEmpty());
  EXPECT_THAT(calls_, IsEmpty());
}

TEST_F(Resets, TheGroupIsWithheldFromTheSettleTimeUntilItHasBootedAndIsSound) {
  Start(api::FAMILY_910);
  Raise(5, kNeedsReset);
  EXPECT_THAT(Withheld(), ElementsAre(4, 5, 6, 7));
  Pass(59s);
  EXPECT_THAT(calls_, IsEmpty());
  Pass(1s);
  ASSERT_EQ(calls_.size(), 1);
  EXPECT_EQ(LastNotice().resets_left(), 2);

  for (const int id : {4, 5, 6, 7}) driver_[id] = {.booting = true};
  EndCall();
  Pass(100s);
  EXPECT_EQ(level(4), api::LEVEL_NORMAL) << "a booting chip was taken for a dropped card";
  driver_.clear();
  driver_[7].codes = {kFatal};
  Pass(1s);
  EXPECT_THAT(Withheld(), IsEmpty());
  EXPECT_EQ(level(5), api::LEVEL_NORMAL);
  EXPECT_EQ(level(7), api::LEVEL_SEPARATE) << "the whole group is polled afterwards";
  EXPECT_EQ(LastNotice().kind(), api::Notice::RESET_COMPLETED);
}

struct GroupCase {
  api::Family family;
  uint32_t board;
  int chips, per_card;
  const char* product;
  bool lone_cards;
  std::vector<int> group_of_3;
  int target;
};

class ResetGroups : public Resets, public testing::WithParamInterface<GroupCase> {};

TEST_P(ResetGroups, FollowTheHardware) {
  const GroupCase& row = GetParam();
  board_.set_board_id(row.board);
  lone_cards_ = row.lone_cards;
  Start(row.family, row.chips, row.per_card, row.product);
  RaiseAndSettle(3);
  EXPECT_EQ(Withheld(), row.group_of_3);
  ASSERT_EQ(calls_.size(), 1);
  EXPECT_EQ(calls_[0].chip, row.target);
}

INSTANTIATE_TEST_SUITE_P(
    Boards, ResetGroups,
    testing::Values(GroupCase{api::FAMILY_310, 0, 8, 4, "", false, {3}, 3},
                    GroupCase{api::FAMILY_310P, 0, 4, 2, "A300I Duo", false, {2, 3}, 2},
                    GroupCase{api::FAMILY_310P, 0, 4, 2, "Atlas 300I DuoA", false, {2, 3}, 2},
                    GroupCase{api::FAMILY_910, 0x03, 8, 1, "", false, {3}, 3},
                    GroupCase{api::FAMILY_910B, 0x10, 8, 1, "", false, {3}, 3},
                    GroupCase{api::FAMILY_910B, 0x13, 8, 1, "", false, {3}, 3},
                    GroupCase{api::FAMILY_910B, 0x37, 8, 1, "", false, {3}, 3},
                    GroupCase{api::FAMILY_910B, 0x28, 8, 1, "", false, {3}, 3},
                    GroupCase{api::FAMILY_910B, 0, 8, 1, "", false, {0, 1, 2, 3, 4, 5, 6, 7}, 3},
                    GroupCase{
                        api::FAMILY_910B, 0, 10, 1, "", false, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, 3},
                    GroupCase{api::FAMILY_A3, 0, 16, 2, "", false, {2, 3, 10, 11}, 3},
                    GroupCase{api::FAMILY_A3, 0, 16, 2, "", true, {2, 3}, 3},
                    GroupCase{api::FAMILY_A5, 0, 8, 1, "", false, {3}, 3}));

TEST_F(Resets, TheSettleTimeStartsAgainWhenTheGroupIsUsed) {
  Start();
  Raise(0, kNeedsReset);
  Pass(50s);
  Hold({7});  // granted before the plugin heard of the token
  EXPECT_THAT(Withheld(), IsEmpty());
  Pass(1h);
  holdings_.clear_holdings();
  Settle();
  Pass(59s);
  EXPECT_THAT(calls_, IsEmpty());
  Pass(1s);
  EXPECT_EQ(calls_.size(), 1);
}

TEST_F(Resets, NothingIsResetWhileAnyConditionIsMissing) {
  Start();
  const std::vector<std::function<void(bool)>> obstacles = {
      [&](bool on) { plugin_live_ = !on; },
      [&](bool on) { plugin_echoes_ = !on; },
      [&](bool on) { driver_[6].processes = on ? 1 : 0; },
      [&](bool on) { driver_[6].processes = on ? std::nullopt : std::optional<size_t>(0); },
      [&](bool on) {
        on ? holdings_.add_outside_holders()->set_chip(6) : holdings_.clear_outside_holders();
      },
      [&](bool on) { disk_works_ = !on; }};
  for (const auto& obstacle : obstacles) {
    Raise(0, kNeedsReset);
    Pass(30s);
    obstacle(true);
    Pass(70s);
    EXPECT_THAT(calls_, IsEmpty());
    Clear(0, kNeedsReset);
    obstacle(false);
    Pass(7h);
    ASSERT_THAT(Withheld(), IsEmpty());
  }
}

TEST_F(Resets, SoundChipsAreGivenBackIfThePluginNeverAgrees) {
  plugin_echoes_ = false;
  Start();
  Raise(0, kNeedsReset);
  Pass(2min);
  EXPECT_THAT(Withheld(), IsEmpty());
  EXPECT_EQ(LastNotice().kind(), api::Notice::RESET_FAILED);
  plugin_echoes_ = true;
  Pass(11min);
  EXPECT_EQ(calls_.size(), 1);
}

TEST_F(Resets, AFaultThatClearsByItselfIsNotReset) {
  Start();
  Flash(0, kNeedsReset, 30s);
  EXPECT_THAT(Withheld(), IsEmpty());
}

TEST_F(Resets, ThreeAreAllowedInSixHoursWhateverRestarts) {
  Start();
  Raise(0, kNeedsReset);
  for (size_t made = 1; made <= 3; ++made) {
    Pass(60s);
    ASSERT_EQ(calls_.size(), made);
    EndCall();
    EXPECT_EQ(LastNotice().error(), "the fault remains");
    Restart();
  }
  Pass(5h);
  EXPECT_EQ(calls_.size(), 3);
  EXPECT_EQ(chip(0).reset_help(), api::RESET_HELP_MANUAL);
  EXPECT_THAT(Withheld(), IsEmpty());
  Pass(1h);
  EXPECT_EQ(calls_.size(), 4);
}

TEST_F(Resets, AGroupThatNeverBootsGetsThreeAndAllAreForTheChipThatBeganIt) {
  Start();
  RaiseAndSettle(3);
  for (int id = 0; id < 8; ++id) driver_[id] = {.booting = true};
  for (size_t made = 1; made <= 3; ++made) {
    ASSERT_EQ(calls_.size(), made);
    EXPECT_EQ(LastNotice().chip(), 3);
    EXPECT_EQ(LastNotice().resets_left(), 3 - made);
    EndCall();
    Pass(3min);
    Restart();
    Pass(60s);
  }
  Pass(5h);
  EXPECT_EQ(calls_.size(), 3);
  EXPECT_EQ(chip(0).reset_help(), api::RESET_HELP_MANUAL);
}

TEST_F(Resets, AChipThatAFailedResetLeftSoundKeepsItsOwnBudget) {
  Start();
  Raise(3, kNeedsReset);
  for (int i = 0; i < 3; ++i) {
    Pass(60s);
    EndCall();
  }
  Raise(5, kNeedsReset);
  PollAll();
  Pass(60s);
  EXPECT_EQ(calls_.size(), 4);
  EXPECT_EQ(LastNotice().chip(), 5);
}

TEST_F(Resets, OneThatTheDriverRefusesIsNotTriedAgain) {
  Start(api::FAMILY_310B, 2);
  for (const auto& [id, refusal] :
       {std::pair(0, absl::PermissionDeniedError("no")), {1, absl::UnimplementedError("no")}}) {
    RaiseAndSettle(id);
    EndCall(refusal);
    Restart();
    Pass(1h);
    EXPECT_EQ(calls_.size(), id + 1);
    EXPECT_EQ(chip(id).reset_help(), api::RESET_HELP_MANUAL);
  }
}

TEST_F(Resets, ADeadChipThatCannotListItsProcessesIsReset) {
  Start();
  driver_[0].processes = std::nullopt;
  RaiseAndSettle(0);
  EXPECT_EQ(calls_.size(), 1);
}

TEST_F(Resets, AChipThatStillWorksMustListItsProcesses) {
  Start();
  driver_[0].processes = std::nullopt;
  Raise(0, kTwiceIsolates);
  Pass(1h);
  EXPECT_THAT(calls_, IsEmpty());
}

TEST_F(Resets, ADuoChipThatNeverToldItsProductIsNotResetUnderItsPartner) {
  Start(api::FAMILY_310P, 2, 2);
  chips_[1].set_product("Atlas 300I Duo");
  Restart();
  Hold({1});
  RaiseAndSettle(0);
  Pass(1h);
  EXPECT_THAT(calls_, IsEmpty());
}

TEST_F(Resets, ARingStaysTheSameWhenLogicIdsCloseUp) {
  Start(api::FAMILY_910);
  chips_.erase(chips_.begin() + 1);
  for (int logic = 0; api::Chip & each : chips_) each.set_logic_id(logic++);
  Restart();
  driver_[4].codes = {kNeedsReset};
  PollAll();
  EXPECT_THAT(Withheld(), ElementsAre(4, 5, 6, 7));
}

TEST_F(Resets, APauseEndsOneThatSettlesAndWaitsForOneThatHasBegun) {
  Start();
  Raise(0, kNeedsReset);
  ASSERT_TRUE(model_->SetPaused(now_, true).ok());
  Pass(1h);
  EXPECT_THAT(calls_, IsEmpty());
  ASSERT_TRUE(model_->SetPaused(now_, false).ok());
  Settle();
  Pass(60s);
  ASSERT_EQ(calls_.size(), 1);
  EXPECT_FALSE(model_->SetPaused(now_, true).ok());
  chips_.clear();  // they never boot, and the driver lists none
  Restart();
  Pass(3min);
  EXPECT_TRUE(model_->SetPaused(now_, true).ok());
}

TEST_F(Resets, AMonitorThatRestartsInMidResetWaitsForTheBootAndDoesNotCallAgain) {
  Start();
  RaiseAndSettle(0);
  const std::string token = chip(0).reset_token();
  for (int id = 0; id < 8; ++id) driver_[id] = {.booting = true};
  Restart();
  Pass(100s);
  EXPECT_EQ(chip(3).reset_token(), token);
  driver_.clear();
  Pass(1s);
  EXPECT_THAT(Withheld(), IsEmpty());
  EXPECT_EQ(calls_.size(), 1);
}

TEST_F(Resets, ACallThatHangsKeepsTheGroupWithheld) {
  Start();
  RaiseAndSettle(0);
  Pass(24h);
  EXPECT_EQ(Withheld().size(), 8);
  EXPECT_EQ(chip(0).reset_help(), api::RESET_HELP_MANUAL);
  CureAndEndCall();
  EXPECT_THAT(Withheld(), IsEmpty());
}

TEST_F(Resets, A3FallsBackOnTheBmcThenOnAThirdPartyThenOnAnOperator) {
  Start(api::FAMILY_A3, 16, 2);
  RaiseAndSettle(3);
  EndCall(absl::InternalError("no"));
  ASSERT_EQ(calls_.size(), 2) << "one out-of-band call for the whole group";
  EXPECT_EQ(calls_.back().means, Reset::OUT_OF_BAND);
  EndCall(absl::InternalError("no"));
  EXPECT_EQ(chip(3).reset_help(), api::RESET_HELP_THIRD_PARTY);
  Pass(299s);
  EXPECT_EQ(Withheld().size(), 4);
  Pass(1s);
  EXPECT_EQ(calls_.back().means, Reset::RESCAN);
  EndCall();
  EXPECT_EQ(chip(3).reset_help(), api::RESET_HELP_MANUAL);
  EXPECT_THAT(Withheld(), IsEmpty());
  Clear(3, kNeedsReset);
  EXPECT_EQ(chip(3).reset_help(), api::RESET_HELP_NONE);
}

TEST_F(Resets, AnEditOfTheHooksApplies) {
  Start(api::FAMILY_A3, 16, 2);
  SetFile("hotResetPluginConfiguration.json", R"([{"pluginName":"outbandReset","state":"OFF"}])");
  RaiseAndSettle(3);
  EXPECT_TRUE(LastNotice().quiet());
  EndCall(absl::InternalError("no"));
  EXPECT_EQ(calls_.size(), 1);
  driver_.clear();  // the third party's work
  PollAll();
  EXPECT_THAT(Withheld(), IsEmpty());
}

TEST_F(Resets, TheSoundChipOfADuoTakesNoNewWorkWhileItsPartnerWaits) {
  options_.hot_reset = HotReset::kInference;
  Start(api::FAMILY_310P, 4, 2, "Atlas 300I Duo");
  Hold({0});
  Raise(1, kNeedsReset);
  EXPECT_NE(chip(0).withheld(), "");
  EXPECT_EQ(level(0), api::LEVEL_NORMAL);
  EXPECT_EQ(chip(2).withheld(), "");
}

class OnlineRecovery : public Resets {
 protected:
  void SetUp() override {
    options_.hot_reset = HotReset::kOnline;
    api::Pod& pod = *cluster_.add_pods();
    pod.set_uid("u");
    pod.set_job("train");
    pod.set_recoverable(true);
    (*pod.mutable_annotations())["hccl/rankIndex"] = "2";
    cluster_.set_pods_current(true);
    Start(api::FAMILY_910);
    Hold({0, 1, 2, 3, 4, 5, 6, 7});
    SetProcesses(1);
  }

  void SetProcesses(size_t count) {
    for (int id = 0; id < 8; ++id) driver_[id].processes = count;
    Pass(1s);
  }

  api::JobRecovery recovery() const { return model_->View().recoveries(0); }
  std::string Words() const { return recovery().status() + " " + recovery().policy(); }

  // What sync does. `policy` stands for another writer's.
  void TellJob(const std::string& policy = "") {
    const api::JobRecovery told = recovery();
    cluster_.clear_recovery_receipts();
    api::RecoveryReceipt& receipt = *cluster_.add_recovery_receipts();
    receipt.set_token(told.token());
    receipt.set_status(told.status());
    receipt.set_policy(policy.empty() ? told.policy() : policy);
    Settle();
  }
};

TEST_F(OnlineRecovery, TheFaultIsMaskedFromTheStartAndTheJobGoesOn) {
  model_->OnEvent(now_, {5, kNeedsReset, api::FaultEvent::OCCURRED, 2});
  model_->Decide(now_, &holdings_, &cluster_);
  EXPECT_EQ(level(5), api::LEVEL_NOT_HANDLE);
  driver_[5].codes = {kNeedsReset};
  EXPECT_EQ(Words(), "unrecovered reset");
  ASSERT_EQ(recovery().ranks_size(), 4);
  EXPECT_EQ(recovery().ranks(1).id(), 2 * 8 + 5);

  SetProcesses(0);
  EXPECT_THAT(calls_, IsEmpty()) << "the job has not been told";
  SetProcesses(1);
  TellJob();
  Pass(10s);
  EXPECT_THAT(calls_, IsEmpty()) << "the job has not stopped";
  SetProcesses(0);
  driver_[5].booting = true;
  Restart();
  EXPECT_EQ(level(5), api::LEVEL_NOT_HANDLE);
  driver_.clear();
  Pass(31s);
  EXPECT_EQ(calls_.size(), 1);
  EXPECT_EQ(Words(), "recovered reset");
  TellJob();
  EXPECT_THAT(model_->View().recoveries(), IsEmpty());
}

TEST_F(OnlineRecovery, ASecondGroupOfThePodIsMaskedUntilItsTurnAndThroughIt) {
  Raise(5, kNeedsReset);
  Raise(1, kNeedsReset);
  EXPECT_EQ(level(1), api::LEVEL_NOT_HANDLE);
  EXPECT_NE(model_->View().chips(1).withheld(), "") << "it looks sound, and its pod may end";
  const auto cure = [this](int id) {
    TellJob();
    driver_[id] = {};
    EndCall();
  };
  SetProcesses(0);
  cure(5);
  for (int second = 0; second < 40 && recovery().ranks(0).logic_id() != 0; ++second) {
    Pass(1s);
    EXPECT_EQ(level(1), api::LEVEL_NOT_HANDLE);
  }
  ASSERT_EQ(recovery().ranks(0).logic_id(), 0);
  cure(1);
  Pass(1s);
  Pass(31s);
  EXPECT_EQ(calls_.size(), 2);
  EXPECT_EQ(Words(), "recovered reset");
}

TEST_F(OnlineRecovery, ASecondGroupIsUnmaskedWithTheFirstOrByAGraverFault) {
  Raise(5, kNeedsReset);
  Raise(1, kNeedsReset);
  Raise(2, kFatal);
  EXPECT_EQ(level(1), api::LEVEL_RESTART);
  Clear(2, kFatal);
  EXPECT_EQ(level(1), api::LEVEL_NOT_HANDLE);
  Pass(30s);  // the job is never told
  EXPECT_EQ(level(1), api::LEVEL_RESTART);
}

TEST_F(OnlineRecovery, ARequestThatHealsNeedsNoReset) {
  Raise(5, kTwiceIsolates);
  TellJob();
  Pass(20s);
  Clear(5, kTwiceIsolates);
  EXPECT_EQ(Words(), "recovered restart_request");
  EXPECT_THAT(calls_, IsEmpty());
}

TEST_F(OnlineRecovery, AFaultThatOutlastsARestartOfTheJobGoesOnAsAReset) {
  Raise(5, 0x81B38002);
  EXPECT_EQ(Words(), "unrecovered restart");
  TellJob();
  SetProcesses(0);
  Pass(15s);
  EXPECT_EQ(Words(), "unrecovered reset");
  EXPECT_EQ(recovery().initial_policy(), "restart");
  EXPECT_THAT(calls_, IsEmpty());
  TellJob();
  EXPECT_EQ(calls_.size(), 1);
}

TEST_F(OnlineRecovery, AJobThatDoesNotStopIsGivenUpAndNotTriedAgain) {
  Raise(5, kNeedsReset);
  TellJob();
  Pass(1h);
  EXPECT_EQ(Words(), "failed isolate");
  EXPECT_EQ(LastNotice().error(), "the job was told to stop, but process 7 has chip 4");
  EXPECT_EQ(level(5), api::LEVEL_RESTART);
  EXPECT_THAT(calls_, IsEmpty());
}

TEST_F(OnlineRecovery, WithoutTheApiServerTheMaskSoonComesOff) {
  Raise(5, kNeedsReset);
  Pass(30s);
  EXPECT_EQ(level(5), api::LEVEL_RESTART);
}

TEST_F(OnlineRecovery, AMapThatSaysIsolateEndsIt) {
  Raise(5, kNeedsReset);
  cluster_.mutable_pods(0)->set_recoverable(false);
  TellJob("isolate");
  EXPECT_EQ(level(5), api::LEVEL_RESTART);
  EXPECT_THAT(model_->View().recoveries(), IsEmpty());
}

TEST_F(OnlineRecovery, AGraverFaultIsNeverMasked) {
  Raise(5, kNeedsReset);
  Raise(6, kFatal);
  EXPECT_EQ(level(6), api::LEVEL_SEPARATE);
  EXPECT_EQ(Words(), "failed isolate");
}

TEST_F(OnlineRecovery, AGroupThatTheJobSharesIsNotItsToReset) {
  holdings_.clear_holdings();
  Hold({4, 5});
  Hold({6, 7}, "other");
  Raise(5, kNeedsReset);
  EXPECT_EQ(level(5), api::LEVEL_RESTART);
  EXPECT_THAT(Withheld(), IsEmpty());
}

TEST_F(OnlineRecovery, AFaultThatCanWaitSparesTheJob) {
  Raise(5, 0x81CB8003);
  EXPECT_TRUE(chip(5).spares_holder());
  EXPECT_THAT(model_->View().recoveries(), IsEmpty());
}

}  // namespace
}  // namespace npud::monitor
