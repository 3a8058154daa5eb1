#include "services/cli/commands/output.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>

#include "common/base/clock.h"

namespace npud::cli {

std::string Table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()), 1);
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      line += fmt::format("{:{}}  ", row[column].empty() ? "-" : row[column], widths[column]);
    }
    std::ranges::replace_if(line, absl::ascii_iscntrl, ' ');
    absl::StripTrailingAsciiWhitespace(&line);
    text += line + "\n";
  }
  return text;
}

std::string Age(int64_t unix_ms) {
  if (unix_ms == 0) return "";
  const int64_t seconds = std::max<int64_t>(UnixMillis() - unix_ms, 0) / 1000;
  const int64_t minutes = seconds / 60;
  const int64_t hours = minutes / 60;
  if (minutes == 0) return fmt::format("{}s", seconds);
  if (hours == 0) return fmt::format("{}m{}s", minutes, seconds % 60);
  return hours < 48 ? fmt::format("{}h{}m", hours, minutes % 60) : fmt::format("{}d", hours / 24);
}

std::string Timestamp(int64_t unix_ms) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixMillis(unix_ms), absl::UTCTimeZone());
}

}  // namespace npud::cli
