#include "services/supervisor/process/restart_policy.h"

#include <gtest/gtest.h>

namespace npud::supervisor {
namespace {

TEST(RestartPolicy, BacksOffOnlyWhileAServiceKeepsDyingEarly) {
  RestartPolicy policy;
  for (int death = 0; death < 3; ++death) EXPECT_EQ(policy.DelayAfter(10ms), 0ms);
  EXPECT_GE(policy.DelayAfter(10ms), 50ms);
  for (int death = 0; death < 20; ++death) EXPECT_LE(policy.DelayAfter(10ms), 30s);
  EXPECT_GE(policy.DelayAfter(10ms), 15s);

  EXPECT_EQ(policy.DelayAfter(1min), 0ms);
  EXPECT_EQ(policy.DelayAfter(10ms), 0ms);
}

}  // namespace
}  // namespace npud::supervisor
