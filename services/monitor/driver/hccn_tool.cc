#include "services/monitor/driver/hccn_tool.h"

#include <fmt/core.h>

#include "common/family.h"
#include "services/monitor/driver/child.h"

namespace npud::monitor {
namespace {

constexpr size_t kMostPorts = 64;

struct Port {
  // "-u DIE -p PORT".
  std::string selector;
  bool ethernet;
  bool down;
};

absl::StatusOr<std::string> Run(const Host& host, const std::string& arguments) {
  return RunProgram(
      {host.driver / "tools/hccn_tool", SplitList(arguments, ' '), host.library_folders},
      host.call_timeout);
}

// What follows the colon in the line "name: value".
absl::StatusOr<std::string> ValueOf(std::string_view output, std::string_view name) {
  for (const std::string& line : SplitList(output, '\n')) {
    const std::vector<std::string> parts = SplitList(line, ':');
    if (parts.size() == 2 && EqualsIgnoringCase(parts[0], name)) return parts[1];
  }
  return absl::InternalError(fmt::format("hccn_tool did not print \"{}\"", name));
}

absl::StatusOr<double> SumOf(const Host& host, const std::string& arguments,
                             std::initializer_list<std::string_view> counters) {
  ASSIGN_OR_RETURN(const std::string output, Run(host, arguments));
  double sum = 0;
  for (const std::string_view counter : counters) {
    ASSIGN_OR_RETURN(const std::string text, ValueOf(output, counter));
    const std::optional<uint64_t> count = ParseInteger<uint64_t>(text);
    if (!count) return absl::InternalError(fmt::format("hccn_tool's {} is no number", counter));
    sum += static_cast<double>(*count);
  }
  return sum;
}

// The rows of the table whose cells are die, port, speed, type, link and medium.
absl::StatusOr<std::vector<Port>> ListPorts(const Host& host, int logic_id) {
  ASSIGN_OR_RETURN(const std::string output,
                   Run(host, fmt::format("-g -dev_info -i {}", logic_id)));
  std::vector<Port> ports;
  int rules = 0;
  for (const std::string& line : SplitList(output, '\n')) {
    if (line.starts_with("+-")) ++rules;
    const std::vector<std::string> cells = SplitList(line, '|');
    if (rules != 2 || cells.size() < 5 || ports.size() == kMostPorts) continue;
    const auto die = ParseInteger<unsigned>(cells[0]);
    const auto port = ParseInteger<unsigned>(cells[1]);
    if (!die || !port) continue;
    ports.push_back(
        {fmt::format("-u {} -p {}", *die, *port), cells[3] == "ETH", cells[4] == "DOWN"});
  }
  if (ports.empty()) return absl::InternalError("hccn_tool printed no table of ports");
  return ports;
}

}  // namespace

absl::StatusOr<Ports> ReadPorts(const Host& host, const Identity& identity) {
  const api::Chip& chip = identity.chip;
  if (!TraitsOf(identity.board.family()).unified_bus) {
    ASSIGN_OR_RETURN(const std::string output,
                     Run(host, fmt::format("-i {} -link -g", chip.physical_id())));
    ASSIGN_OR_RETURN(const std::string link, ValueOf(output, "link status"));
    return Ports{.link_down = EqualsIgnoringCase(link, "DOWN")};
  }
  ASSIGN_OR_RETURN(const std::vector<Port> ports, ListPorts(host, chip.logic_id()));
  Ports counts;
  for (const Port& port : ports) {
    if (!port.down) continue;
    ASSIGN_OR_RETURN(
        const std::string output,
        Run(host, fmt::format("-g -port_info -i {} {}", chip.logic_id(), port.selector)));
    ASSIGN_OR_RETURN(const std::string wired, ValueOf(output, "port_enable"));
    if (EqualsIgnoringCase(wired, "on")) ++(port.ethernet ? counts.ethernet_down : counts.ub_down);
  }
  return counts;
}

absl::StatusOr<double> ReadTraffic(const Host& host, const Identity& identity) {
  const api::Chip& chip = identity.chip;
  const FamilyTraits& traits = TraitsOf(identity.board.family());
  if (!traits.training) return 0;
  if (!traits.unified_bus) {
    return SumOf(host, fmt::format("-i {} -stat -g", chip.physical_id()),
                 {"roce_tx_all_pkt_num", "roce_rx_all_pkt_num"});
  }
  ASSIGN_OR_RETURN(const std::vector<Port> ports, ListPorts(host, chip.logic_id()));
  double total = 0;
  for (const Port& port : ports) {
    if (port.down || port.ethernet) continue;
    ASSIGN_OR_RETURN(const double flits,
                     SumOf(host, fmt::format("-g -stat -i {} {}", chip.logic_id(), port.selector),
                           {"tx_busi_flit_num", "rx_busi_flit_num"}));
    total += flits;
  }
  return total;
}

}  // namespace npud::monitor
