#include "common/driver/call_queue.h"

#include <gmock/gmock.h>

#include <future>
#include <map>

#include "e2e/fixtures/manual_clock.h"

namespace npud {
namespace {

using namespace testing;

constexpr Duration kPatience = 60s;
constexpr Duration kNever = 1h;

// A driver call that blocks until the test releases it.
class BlockingCall {
 public:
  explicit BlockingCall(Loop& loop) : loop_(loop) {}

  // For a job.
  void Make(Duration slow_after) {
    CallQueue::BeforeCall(slow_after);
    loop_.Post([this] { begun_ = true; });
    released_.get_future().wait();
  }

  bool AwaitBegun() {
    return loop_.RunUntil([this] { return begun_; }, kPatience);
  }
  void Release() { released_.set_value(); }

 private:
  Loop& loop_;
  bool begun_ = false;
  std::promise<void> released_;
};

// The queue looks for slow calls only when the test advances the clock.
class CallQueueTest : public Test {
 protected:
  explicit CallQueueTest(Duration timeout = kNever) : queue(loop, metrics, timeout) {}

  void Submit(const char* name, std::vector<int> keys, const Task& job, Task on_slow = nullptr) {
    const auto returning_ok = [job] {
      job();
      return absl::OkStatus();
    };
    flows.Spawn(queue.Run({name, std::move(keys), std::move(on_slow)}, returning_ok),
                [this, name](const absl::Status& status) {
                  results[name] = status.code();
                  ended.emplace_back(name);
                });
  }

  bool AwaitEnded(size_t count) {
    return loop.RunUntil([&] { return ended.size() >= count; }, kPatience);
  }

  ManualClock clock;
  Loop& loop = clock.loop();
  Metrics metrics;
  CallQueue queue;
  TaskGroup flows{loop};
  std::vector<std::string> ended;
  std::map<std::string, absl::StatusCode> results;
};

TEST_F(CallQueueTest, RunsJobsInOrderAndOneCallAtATime) {
  // Without a lock, so that ThreadSanitizer reports any overlap.
  std::string calls;
  for (const char* name : {"a", "b", "c"}) {
    Submit(name, {name[0]}, [&calls, name] {
      for (int call = 0; call < 2; ++call) {
        CallQueue::BeforeCall(kNever);
        calls += name;
      }
    });
  }
  ASSERT_TRUE(AwaitEnded(3));
  EXPECT_EQ(calls, "aabbcc");
  EXPECT_THAT(ended, ElementsAre("a", "b", "c"));
}

TEST_F(CallQueueTest, OnlyJobsWithOtherKeysGoOnBesideASlowCall) {
  BlockingCall call(loop);
  bool slow = false;
  Submit("slow", {0}, [&] { call.Make(0ms); }, [&] { slow = true; });
  Submit("same chip", {0}, [] {});
  Submit("other chip", {1}, [] {});
  ASSERT_TRUE(call.AwaitBegun());
  clock.Advance(kSlowRead);
  EXPECT_TRUE(slow);
  EXPECT_TRUE(AwaitEnded(1));
  call.Release();
  ASSERT_TRUE(AwaitEnded(3));
  EXPECT_THAT(ended, ElementsAre("other chip", "slow", "same chip"));
}

TEST_F(CallQueueTest, ASlowJobsNextCallWaitsForItsTurn) {
  BlockingCall first(loop);
  BlockingCall beside(loop);
  std::promise<void> first_returned;
  std::string calls;
  Submit("slow", {0}, [&] {
    first.Make(0ms);
    first_returned.set_value();
    CallQueue::BeforeCall(kNever);
    calls += "late";
  });
  Submit("beside", {1}, [&] {
    beside.Make(kNever);
    calls += "beside, ";
  });
  ASSERT_TRUE(first.AwaitBegun());
  clock.Advance(kSlowRead);
  ASSERT_TRUE(beside.AwaitBegun());
  first.Release();
  first_returned.get_future().wait();
  EXPECT_FALSE(loop.RunUntil([&] { return !ended.empty(); }, 50ms));
  beside.Release();
  ASSERT_TRUE(AwaitEnded(2));
  EXPECT_EQ(calls, "beside, late");
}

class CallQueueWithTimeout : public CallQueueTest {
 protected:
  CallQueueWithTimeout() : CallQueueTest(/*timeout=*/0ms) {}
};

TEST_F(CallQueueWithTimeout, AStuckCallFailsTheJobsOfItsKeysUntilItReturns) {
  BlockingCall call(loop);
  Submit("stuck", {0}, [&] { call.Make(0ms); });
  Submit("queued", {0, 1}, [] {});
  ASSERT_TRUE(call.AwaitBegun());
  clock.Advance(kSlowRead);
  EXPECT_EQ(queue.stuck_calls(), 1);
  Submit("meanwhile", {0}, [] {});
  Submit("other chip", {1}, [] {});
  EXPECT_TRUE(AwaitEnded(4));

  call.Release();
  ASSERT_TRUE(loop.RunUntil([&] { return queue.stuck_calls() == 0; }, kPatience));
  Submit("afterwards", {0}, [] {});
  ASSERT_TRUE(AwaitEnded(5));
  using enum absl::StatusCode;
  EXPECT_THAT(results, UnorderedElementsAre(Pair("stuck", kDeadlineExceeded),
                                            Pair("queued", kDeadlineExceeded),
                                            Pair("meanwhile", kDeadlineExceeded),
                                            Pair("other chip", kOk), Pair("afterwards", kOk)));
}

}  // namespace
}  // namespace npud
