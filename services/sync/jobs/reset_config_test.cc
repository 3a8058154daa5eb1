#include "services/sync/jobs/reset_config.h"

#include <gmock/gmock.h>

namespace npud::sync {
namespace {

using testing::HasSubstr;

class ResetConfig : public testing::Test {
 protected:
  ResetConfig() {
    recovery_.set_token("t1");
    recovery_.set_status("unrecovered");
    recovery_.set_policy("reset");
    recovery_.set_initial_policy("reset");
    recovery_.add_ranks()->set_id(8);
    recovery_.mutable_ranks(0)->add_codes("40F84E00");
  }

  ResetConfigStep Step(const std::string& node = "n") {
    ResetConfigStep step = NextResetConfig(map_, recovery_, node, 1767225600);
    if (!step.update.is_null()) map_ = step.update;
    return step;
  }

  std::string ResetJson() const { return TextAt(map_, "data", "reset.json"); }

  api::JobRecovery recovery_;
  Json map_ =
      JsonObject{{"data", JsonObject{{"reset.json", R"({"RetryTime":0})"}, {"own", "kept"}}}};
};

TEST_F(ResetConfig, ARecoveryCountsAsOneRetryHoweverOftenItIsWritten) {
  EXPECT_TRUE(Step().starts);
  EXPECT_EQ(ResetJson(),
            R"({"RankList":[{"RankId":8,"LogicId":0,"Status":"unrecovered","Policy":"reset",)"
            R"("InitialPolicy":"reset","ErrorCode":[],"ErrorCodeHex":"40F84E00"}],)"
            R"("UpdateTime":1767225600,"RetryTime":1,"FaultFlushing":false,"GracefulExit":0,)"
            R"("RestartFaultProcess":false})");
  EXPECT_EQ(TextAt(map_, "data", "restartType"), "hotReset");
  EXPECT_EQ(TextAt(map_, "data", "own"), "kept");
  EXPECT_TRUE(Step().update.is_null());

  recovery_.set_status("recovered");
  EXPECT_EQ(Step().receipt.status(), "recovered");
  EXPECT_THAT(ResetJson(), HasSubstr(R"("RetryTime":1,)"));
}

TEST_F(ResetConfig, ASecondNodesFaultIsolatesTheJobForGood) {
  Step("other");
  recovery_.set_token("t2");
  EXPECT_EQ(Step().receipt.policy(), "isolate");
  EXPECT_FALSE(AllowsRecovery(map_));

  recovery_.set_token("t1");
  recovery_.set_status("recovered");
  const ResetConfigStep late = Step("other");
  EXPECT_TRUE(late.update.is_null());
  EXPECT_EQ(late.receipt.status(), "failed");
}

TEST_F(ResetConfig, AMapThatIsGoneIsARefusal) {
  map_ = nullptr;
  const ResetConfigStep step = Step();
  EXPECT_TRUE(step.update.is_null());
  EXPECT_EQ(step.receipt.policy(), "isolate");
}

}  // namespace
}  // namespace npud::sync
