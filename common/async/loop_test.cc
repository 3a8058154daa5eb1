#include "common/async/loop.h"

#include <gmock/gmock.h>

namespace npud {
namespace {

using namespace testing;

constexpr Duration kPatience = 60s;

TEST(Loop, ADroppedHandleIsNotCalledBackEvenIfItsTimeHasCome) {
  Loop loop;
  std::vector<int> calls;
  Handle second;
  const Handle first = loop.After(0ms, [&] {
    calls.push_back(1);
    second.Cancel();
  });
  second = loop.After(0ms, [&] { calls.push_back(2); });
  const Handle third = loop.After(5ms, [&] { calls.push_back(3); });
  ASSERT_TRUE(loop.RunUntil([&] { return calls.size() == 2; }, kPatience));
  EXPECT_THAT(calls, ElementsAre(1, 3));
}

TEST(Loop, ACoalescerRunsOnceForManyRequests) {
  Loop loop;
  int runs = 0;
  bool drained = false;
  Coalescer coalescer(loop, [&] { ++runs; });
  for (int i = 0; i < 3; ++i) coalescer.Request();
  loop.Post([&] { drained = true; });
  ASSERT_TRUE(loop.RunUntil([&] { return drained; }, kPatience));
  EXPECT_EQ(runs, 1);
}

}  // namespace
}  // namespace npud
