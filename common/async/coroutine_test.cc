#include "common/async/coroutine.h"

#include <gmock/gmock.h>

namespace npud {
namespace {

using namespace testing;

constexpr Duration kPatience = 60s;

class Flows : public Test {
 protected:
  // Waits until the test calls an entry of `answers_`.
  Async<> AddAnswer(std::shared_ptr<int> /*kept_by_the_frame*/ = nullptr) {
    sum_ += co_await Await<int>([this](const auto& done) {
      answers_.push_back(done);
      return Handle([this] { ++dropped_; });
    });
  }

  void RunQueued() {
    bool drained = false;
    loop_.Post([&] { loop_.Post([&] { drained = true; }); });
    ASSERT_TRUE(loop_.RunUntil([&] { return drained; }, kPatience));
  }

  Loop loop_;
  std::vector<std::function<void(int)>> answers_;
  int sum_ = 0;
  int dropped_ = 0;
};

TEST_F(Flows, GetTheResultOfTheirCallback) {
  const Handle flow = Spawn(loop_, AddAnswer());
  RunQueued();
  answers_.at(0)(7);
  EXPECT_EQ(sum_, 7);
  EXPECT_EQ(dropped_, 1);
}

TEST_F(Flows, AreNeverResumedOnceTheirHandleIsDropped) {
  const auto local = std::make_shared<int>();
  Handle flow = Spawn(loop_, AddAnswer(local));
  RunQueued();
  flow.Cancel();
  EXPECT_EQ(dropped_, 1);
  answers_.at(0)(7);
  RunQueued();
  EXPECT_EQ(sum_, 0);
  EXPECT_EQ(local.use_count(), 1) << "the frame was not destroyed";
}

TEST_F(Flows, NeverStartIfTheirHandleIsDroppedFirst) {
  Spawn(loop_, AddAnswer()).Cancel();
  RunQueued();
  EXPECT_THAT(answers_, IsEmpty());
}

TEST_F(Flows, MayDropTheirOwnHandle) {
  Handle flow;
  const auto drop_and_wait = [&]() -> Async<> {
    co_await AddAnswer();
    flow.Cancel();
    co_await AddAnswer();
  };
  flow = Spawn(loop_, drop_and_wait());
  RunQueued();
  answers_.at(0)(1);
  RunQueued();
  EXPECT_THAT(answers_, SizeIs(1));
}

TEST_F(Flows, MayDropTheirOwnHandleBeforeTheirFirstWait) {
  Handle flow;
  const auto drop_and_wait = [&]() -> Async<> {
    flow.Cancel();
    co_await AddAnswer();
  };
  flow = Spawn(loop_, drop_and_wait());
  RunQueued();
  EXPECT_THAT(answers_, IsEmpty());
}

TEST_F(Flows, InAGroupRunSideBySideAndEndWithIt) {
  std::optional<TaskGroup> group(loop_);
  for (int i = 0; i < 3; ++i) group->Spawn(AddAnswer());
  RunQueued();
  answers_.at(1)(1);
  group.reset();
  answers_.at(0)(10);
  EXPECT_EQ(sum_, 1);
}

TEST_F(Flows, InASingleFlightRunOnceMoreForAnyNumberOfRequests) {
  SingleFlight flight(loop_, [this] { return AddAnswer(); });
  flight.Request();
  RunQueued();
  for (int i = 0; i < 3; ++i) flight.Request();
  for (size_t i = 0; i < 2; ++i) {
    ASSERT_THAT(answers_, SizeIs(i + 1));
    const auto answer = answers_.back();
    answer(1);
  }
  EXPECT_THAT(answers_, SizeIs(2));
  EXPECT_FALSE(flight.running());
}

}  // namespace
}  // namespace npud
