// What a scenario includes: the harness, and GoogleTest with assertions that wait.
#pragma once

#include <gmock/gmock.h>

#include "e2e/fixtures/status_matchers.h"
#include "e2e/harness/cluster.h"
#include "e2e/harness/suite.h"
#include "e2e/harness/wait.h"

// Evaluates `value` again and again until it matches.
#define ASSERT_EVENTUALLY(value, matcher)                                        \
  if (!::npud::e2e::WaitUntil([&] { return ::testing::Value(value, matcher); })) \
  FAIL() << #value << " never came to be " << #matcher << "; it is "             \
         << ::testing::PrintToString(value)

// Ends a test, or its SetUp, that cannot run here. In CI that is a failure.
#define SKIP_IF_MISSING(missing)                                \
  if (const std::string reason = (missing); !reason.empty()) {  \
    if (!::npud::e2e::Variable("CI").empty()) FAIL() << reason; \
    GTEST_SKIP() << reason;                                     \
  }

namespace npud::e2e {

// For tests on a real cluster, which all of a program's tests share. A failed one prints npud's
// log.
class ClusterTest : public testing::Test {
 protected:
  void SetUp() override { SKIP_IF_MISSING(Cluster::Missing()); }
  void TearDown() override {
    if (HasFailure() && Cluster::Missing().empty()) std::cerr << cluster().Diagnostics();
  }

  static Cluster& cluster() { return Cluster::Shared(); }
};

}  // namespace npud::e2e
