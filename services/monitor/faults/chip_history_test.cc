#include "e2e/fixtures/monitor_model.h"

namespace npud::monitor {
namespace {

using testing::ElementsAre;

class ChipHistory : public TestRig {
 protected:
  // Chips A to D, of which B is isolated.
  void SetUp() override {
    Start(api::FAMILY_A5, 0);
    BootWith("ABCD");
    api::IsolateRequest request;
    request.set_chip(1);
    ASSERT_TRUE(model_->Isolate(now_, request).ok());
    Settle();
  }

  // One letter for each physical ID: the chip's die ID, "-" for none, "?" for one that tells none.
  void BootWith(std::string_view dies) {
    chips_.clear();
    for (int id = 0; id < std::ssize(dies); ++id) {
      if (dies[id] == '-') continue;
      api::Chip& chip = chips_.emplace_back();
      chip.set_physical_id(id);
      chip.set_logic_id(static_cast<int>(chips_.size()) - 1);
      if (dies[id] != '?') chip.set_die_id({dies[id]});
    }
    Restart();
  }

  // One letter for each chip: "." if free, "I" if isolated, "m" if missing.
  std::string States() const {
    std::string states;
    const api::Hardware view = model_->View();
    for (const api::Chip& each : view.chips()) {
      states.resize(each.physical_id(), '-');
      const bool isolated = each.level() == api::LEVEL_MANUALLY_SEPARATE;
      states += each.withheld().empty() ? ".I"[isolated ? 1 : 0] : 'm';
    }
    return states;
  }
};

TEST_F(ChipHistory, AMissingChipGivesUpTheLogicIdThatAnotherHasTaken) {
  BootWith("A-CD");
  EXPECT_EQ(States(), ".m..");
  EXPECT_THAT((std::array{chip(1).logic_id(), chip(2).logic_id()}), ElementsAre(-1, 1));
  BootWith("ABCD");
  EXPECT_EQ(States(), ".I..");
  EXPECT_EQ(chip(1).logic_id(), 1);
}

TEST_F(ChipHistory, ANewChipDoesNotInheritIsolationAndTheOldOneBringsItBack) {
  BootWith("AECD");
  EXPECT_EQ(States(), "....");
  BootWith("AECB");
  EXPECT_EQ(States(), "...I");
}

TEST_F(ChipHistory, IsolationFollowsTheChipThroughEveryOrder) {
  std::string order = "ABCD";
  while (std::ranges::next_permutation(order).found) {
    BootWith(order);
    std::string expected = "....";
    expected[order.find('B')] = 'I';
    ASSERT_EQ(States(), expected) << order;
  }
}

TEST_F(ChipHistory, AChipThatMovesOrIsReplacedElsewhereLeavesNoPhantom) {
  BootWith("A-CDB");
  EXPECT_EQ(States(), ".-..I");
  BootWith("AECD");
  EXPECT_EQ(States(), "....");
}

TEST_F(ChipHistory, PhysicalIdsThatCloseUpTakeTheHistoriesAlong) {
  BootWith("BCD");
  EXPECT_EQ(States(), "I..");
}

TEST_F(ChipHistory, AChipThatDiesWhileAnotherIsReplacedIsStillMissed) {
  BootWith("AEC");
  EXPECT_EQ(States(), "...m");
}

TEST_F(ChipHistory, CardsOfAnotherModelLeaveNoPhantom) {
  board_.set_board_id(0x64);
  BootWith("EF");
  EXPECT_EQ(States(), "..");
}

TEST_F(ChipHistory, AChipThatTellsNoDieIdIsTakenForTheOneBefore) {
  BootWith("A?CD");
  EXPECT_EQ(States(), ".I..");
  BootWith("AECD");
  EXPECT_EQ(States(), "....");
}

TEST_F(ChipHistory, ChipsWithOneDieIdKeepTheirOwnHistories) {
  BootWith("BBCD");
  BootWith("BBCD");
  EXPECT_EQ(std::ranges::count(States(), 'I'), 1);
  const std::string before = States();
  BootWith("BBCD");
  EXPECT_EQ(States(), before);
}

TEST_F(ChipHistory, AFaultThatMovesWithItsChipIsNotCountedAgain) {
  Raise(0, kTwiceIsolates);
  std::swap(driver_[0], driver_[3]);
  BootWith("DBCA");
  EXPECT_EQ(level(3), api::LEVEL_RESTART_REQUEST);
  EXPECT_EQ(level(0), api::LEVEL_NORMAL);
}

}  // namespace
}  // namespace npud::monitor
