// Errors are Abseil statuses. The message names the cause in words for an operator.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <string>
#include <string_view>

namespace npud {

inline std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

// The same error as "context: message". Success stays success.
inline absl::Status WithContext(std::string_view context, const absl::Status& status) {
  return {status.code(), std::string(context) + ": " + MessageOf(status)};
}

// errno as a status that reads "what: No such file or directory".
inline absl::Status ErrnoError(const std::string& what) { return absl::ErrnoToStatus(errno, what); }

}  // namespace npud

#define RETURN_IF_ERROR(expression) \
  if (absl::Status failure = (expression); !failure.ok()) return failure

// The same in a coroutine.
#define CO_RETURN_IF_ERROR(expression) \
  if (absl::Status failure = (expression); !failure.ok()) co_return failure

// ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
#define ASSIGN_OR_RETURN(target, expression) \
  NPUD_ASSIGN_OR(return, NPUD_CONCAT(status_or_, __COUNTER__), target, expression)
#define CO_ASSIGN_OR_RETURN(target, expression) \
  NPUD_ASSIGN_OR(co_return, NPUD_CONCAT(status_or_, __COUNTER__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot stand in parentheses.
#define NPUD_ASSIGN_OR(leave, result, target, expression) \
  auto result = (expression);                             \
  if (!result.ok()) leave result.status();                \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define NPUD_CONCAT(a, b) NPUD_CONCAT_TOKENS(a, b)
#define NPUD_CONCAT_TOKENS(a, b) a##b
