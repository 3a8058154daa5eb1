// For a program whose loop is not running: makes one request and runs the loop until it is
// answered.
//
//   AwaitAnswer<Json>(loop, 5s, [&](const auto& reply) { return client.Get(ref, reply); });
#pragma once

#include <optional>

#include "common/async/loop.h"
#include "common/base/status.h"

namespace npud {

template <typename Result>
absl::StatusOr<Result> AwaitAnswer(Loop& loop, Duration timeout, const auto& ask) {
  std::optional<absl::StatusOr<Result>> answer;
  const Handle request = ask([&](absl::StatusOr<Result> got) { answer = std::move(got); });
  loop.RunUntil([&] { return answer.has_value(); }, timeout);
  return std::move(answer).value_or(absl::DeadlineExceededError("no answer in time"));
}

}  // namespace npud
