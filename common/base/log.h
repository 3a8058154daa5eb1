// Logging, for any thread: log::Warning("cannot reach {}: {}", address, status).
//
// Control characters become spaces and a message is cut at 1,024 characters, so text from a pod
// cannot forge a line. One kind of message logs at most 20 lines in 10 s; the next line that passes
// says how many were left out.
#pragma once

#include <fmt/format.h>

#include <string_view>

#include "common/base/status.h"

template <>
struct fmt::formatter<absl::Status> : fmt::formatter<fmt::string_view> {
  auto format(const absl::Status& status, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(npud::MessageOf(status), context);
  }
};

namespace npud::log {

// The numbers are those of upstream's -logLevel.
enum class Level { kDebug = -1, kInfo, kWarning, kError, kCritical };

// Names this process in each line, and chooses between text and JSON. Call it before other threads.
void Configure(std::string_view process, bool json);
void SetLevel(Level lowest);

void Write(Level level, fmt::string_view format, fmt::format_args arguments);

template <typename... Args>
void Debug(fmt::format_string<Args...> format, Args&&... args) {
  Write(Level::kDebug, format, fmt::make_format_args(args...));
}

template <typename... Args>
void Info(fmt::format_string<Args...> format, Args&&... args) {
  Write(Level::kInfo, format, fmt::make_format_args(args...));
}

template <typename... Args>
void Warning(fmt::format_string<Args...> format, Args&&... args) {
  Write(Level::kWarning, format, fmt::make_format_args(args...));
}

template <typename... Args>
void Error(fmt::format_string<Args...> format, Args&&... args) {
  Write(Level::kError, format, fmt::make_format_args(args...));
}

}  // namespace npud::log
