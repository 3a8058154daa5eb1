#include "common/driver/hccn_output.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "common/base/text.h"

namespace npud::hccn {
namespace {

// Each costs another run of the tool.
constexpr size_t kMostPorts = 64;

}  // namespace

absl::StatusOr<std::string> ValueOf(std::string_view output, std::string_view name) {
  for (const std::string& line : SplitList(output, '\n')) {
    const std::vector<std::string> parts = SplitList(line, ':');
    if (parts.size() == 2 && EqualsIgnoringCase(parts[0], name)) return parts[1];
  }
  return absl::InternalError(fmt::format("hccn_tool did not print \"{}\"", name));
}

absl::StatusOr<uint64_t> CounterOf(std::string_view output, std::string_view name) {
  ASSIGN_OR_RETURN(const std::string text, ValueOf(output, name));
  if (const std::optional<uint64_t> count = ParseInteger<uint64_t>(text)) return *count;
  return absl::InternalError(fmt::format("hccn_tool's {} is no number", name));
}

absl::StatusOr<std::vector<Port>> PortsIn(std::string_view output) {
  std::vector<Port> ports;
  int rules = 0;
  for (const std::string& line : SplitList(output, '\n')) {
    if (line.starts_with("+-")) ++rules;
    // A blank cell keeps its place.
    const std::vector<std::string> cells = absl::StrSplit(line, '|', absl::SkipEmpty());
    if (rules != 2 || cells.size() < 5) continue;
    const auto die = ParseInteger<unsigned>(Trim(cells[0]));
    const auto number = ParseInteger<unsigned>(Trim(cells[1]));
    if (!die || !number) continue;
    if (ports.size() == kMostPorts) {
      return absl::OutOfRangeError(
          fmt::format("hccn_tool lists more ports than the limit of {}", kMostPorts));
    }
    ports.push_back({*die, *number, EqualsIgnoringCase(Trim(cells[3]), "ETH"),
                     EqualsIgnoringCase(Trim(cells[4]), "DOWN")});
  }
  if (ports.empty()) return absl::InternalError("hccn_tool printed no table of ports");
  return ports;
}

}  // namespace npud::hccn
