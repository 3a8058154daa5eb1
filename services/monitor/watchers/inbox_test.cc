#include "services/monitor/watchers/inbox.h"

#include <gmock/gmock.h>

#include <thread>

namespace npud::monitor {
namespace {

constexpr Duration kPatience = 60s;

// Puts the numbers from 0 on, as a library's thread does.
std::jthread Put(int count) {
  return std::jthread([count] {
    for (int event = 0; event < count; ++event) Inbox<int>::Instance().Put(event);
  });
}

class InboxTest : public testing::Test {
 protected:
  Loop loop;
  int heard = 0;
  bool lost = false;
  Handle reading = Inbox<int>::Instance().Open(loop, [this](const auto& events, bool overflowed) {
    for (const int event : events) EXPECT_EQ(event, heard++);
    lost |= overflowed;
  });
};

TEST_F(InboxTest, DeliversEveryEventInOrderWhileMoreArrive) {
  const std::jthread library = Put(5000);
  ASSERT_TRUE(loop.RunUntil([&] { return heard == 5000; }, kPatience));
  EXPECT_FALSE(lost);
}

TEST_F(InboxTest, KeepsTheOldestAndReportsTheLossWhenTheLoopFallsBehind) {
  Put(10000).join();
  ASSERT_TRUE(loop.RunUntil([&] { return heard > 0; }, kPatience));
  EXPECT_EQ(heard, 8192);
  EXPECT_TRUE(lost);
}

}  // namespace
}  // namespace npud::monitor
