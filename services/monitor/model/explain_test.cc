#include "services/monitor/model/explain.h"

#include "e2e/fixtures/monitor_model.h"

namespace npud::monitor {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Explanations : public TestRig {
 protected:
  api::Explanation OfChip(int id) const {
    api::Question question;
    question.set_chip(id);
    return *Explain(model_->state(), question);
  }

  absl::StatusOr<api::Explanation> OfCode(const std::string& code) const {
    api::Question question;
    question.set_code(code);
    return Explain(model_->state(), question);
  }
};

TEST_F(Explanations, NameTheRuleThatFiredAndTheWayBack) {
  Start();
  EXPECT_TRUE(OfChip(0).points().empty());
  Flash(0, kTwiceIsolates);
  EXPECT_THAT(OfChip(0).points(0).why(1), HasSubstr("(1 so far)"));
  Flash(0, kTwiceIsolates);
  const api::Explanation isolated = OfChip(0);
  EXPECT_EQ(isolated.points(0).why(1),
            "2 occurrences within 24h make it ManuallySeparateNPU (this rule fired)");
  EXPECT_THAT(isolated.points(0).way_back(), HasSubstr("npud release"));
  EXPECT_EQ(isolated.history_size(), 4);
  Release(0);
  EXPECT_EQ(OfChip(0).history(4).what(), "released from ManuallySeparateNPU");
}

TEST_F(Explanations, CountDownATimedRelease) {
  Start();
  Flash(1, kLinkDown, 25s);
  Pass(15s);
  EXPECT_EQ(OfChip(1).points(0).way_back(), "the fault must stay away for another 45s");
}

TEST_F(Explanations, TellASoundChipWhyItIsWithheld) {
  options_.hot_reset = HotReset::kOffline;
  Start();
  Raise(1, kNeedsReset);
  EXPECT_EQ(OfChip(2).points(0).what(), "it is in the reset of chip 1");
  EXPECT_THAT(OfChip(2).points(0).why(), ElementsAre("the reset is settling"));
}

TEST_F(Explanations, PromiseNoResetThatCannotStart) {
  options_.hot_reset = HotReset::kOffline;
  Start();
  Hold({5});
  Raise(1, kNeedsReset);
  const auto way_back = [&] { return OfChip(1).points(0).way_back(); };
  EXPECT_THAT(way_back(), HasSubstr("has a chip of its group"));
  holdings_.clear_holdings();
  driver_[6].processes = 1;
  PollAll();
  EXPECT_THAT(way_back(), HasSubstr("cannot reset the chip while process 7 has chip 6"));
  driver_[6].processes = std::nullopt;
  PollAll();
  EXPECT_THAT(way_back(), HasSubstr("cannot list the processes of chip 6"));
  chips_.pop_back();
  Restart();
  EXPECT_THAT(way_back(), HasSubstr("the driver does not list chip 7"));
}

TEST_F(Explanations, OfACodeNeedNoChipToHaveIt) {
  Start();
  EXPECT_EQ(OfCode("0x80e3a201")->points(0).level(), "SeparateNPU");
  EXPECT_THAT(OfCode("12345678")->points(0).why(0), HasSubstr("does not list it"));
  EXPECT_EQ(OfCode("[0x00f1fef5, 155914, npu, na]")->points(0).level(), "RestartRequest");
  EXPECT_FALSE(OfCode("nonsense").ok());
}

}  // namespace
}  // namespace npud::monitor
