// GoogleTest matchers for absl::Status and absl::StatusOr.
#pragma once

#include <gmock/gmock.h>

#include "common/status.h"

namespace npud {

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER(IsOk, "") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).ok();
}

MATCHER_P(IsOkAndHolds, value, "") {
  *result_listener << StatusOf(arg) << " ";
  return arg.ok() && testing::ExplainMatchResult(value, *arg, result_listener);
}

// An error whose message contains `text`.
MATCHER_P(FailsWith, text, "") {
  *result_listener << StatusOf(arg);
  return MessageOf(StatusOf(arg)).find(text) != std::string::npos;
}

}  // namespace npud
