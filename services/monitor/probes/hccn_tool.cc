#include "services/monitor/probes/hccn_tool.h"

#include <fmt/core.h>

#include "common/driver/call_queue.h"
#include "common/driver/hccn_output.h"
#include "common/driver/subprocess.h"
#include "common/npu/family.h"

namespace npud::monitor {
namespace {

using hccn::Port;
using hccn::ValueOf;

std::string SelectorOf(const Port& port) {
  return fmt::format("-u {} -p {}", port.die, port.number);
}

absl::StatusOr<std::string> Run(const DriverPaths& paths, const std::string& arguments) {
  CallQueue::BeforeCall(kSlowProgram);
  return RunProgram(
      {paths.driver / "tools/hccn_tool", SplitList(arguments, ' '), paths.library_folders},
      paths.call_timeout);
}

absl::StatusOr<double> SumOf(const DriverPaths& paths, const std::string& arguments,
                             std::initializer_list<std::string_view> counters) {
  ASSIGN_OR_RETURN(const std::string output, Run(paths, arguments));
  double sum = 0;
  for (const std::string_view counter : counters) {
    ASSIGN_OR_RETURN(const uint64_t count, hccn::CounterOf(output, counter));
    sum += static_cast<double>(count);
  }
  return sum;
}

absl::StatusOr<std::vector<Port>> ListPorts(const DriverPaths& paths, int logic_id) {
  ASSIGN_OR_RETURN(const std::string output,
                   Run(paths, fmt::format("-g -dev_info -i {}", logic_id)));
  return hccn::PortsIn(output);
}

}  // namespace

absl::StatusOr<Ports> ReadPorts(const DriverPaths& paths, const Identity& identity) {
  const api::Chip& chip = identity.chip;
  if (!TraitsOf(identity.board.family()).unified_bus) {
    ASSIGN_OR_RETURN(const std::string output,
                     Run(paths, fmt::format("-i {} -link -g", chip.physical_id())));
    ASSIGN_OR_RETURN(const std::string link, ValueOf(output, "link status"));
    return Ports{.link_down = EqualsIgnoringCase(link, "DOWN")};
  }
  ASSIGN_OR_RETURN(const std::vector<Port> ports, ListPorts(paths, chip.logic_id()));
  Ports counts;
  for (const Port& port : ports) {
    if (!port.down) continue;
    ASSIGN_OR_RETURN(
        const std::string output,
        Run(paths, fmt::format("-g -port_info -i {} {}", chip.logic_id(), SelectorOf(port))));
    ASSIGN_OR_RETURN(const std::string wired, ValueOf(output, "port_enable"));
    if (EqualsIgnoringCase(wired, "on")) ++(port.ethernet ? counts.ethernet_down : counts.ub_down);
  }
  return counts;
}

absl::StatusOr<double> ReadTraffic(const DriverPaths& paths, const Identity& identity) {
  const api::Chip& chip = identity.chip;
  const FamilyTraits& traits = TraitsOf(identity.board.family());
  if (!traits.has_network) return 0;
  if (!traits.unified_bus) {
    return SumOf(paths, fmt::format("-i {} -stat -g", chip.physical_id()),
                 {"roce_tx_all_pkt_num", "roce_rx_all_pkt_num"});
  }
  ASSIGN_OR_RETURN(const std::vector<Port> ports, ListPorts(paths, chip.logic_id()));
  double total = 0;
  for (const Port& port : ports) {
    if (port.down || port.ethernet) continue;
    ASSIGN_OR_RETURN(
        const double flits,
        SumOf(paths, fmt::format("-g -stat -i {} {}", chip.logic_id(), SelectorOf(port)),
              {"tx_busi_flit_num", "rx_busi_flit_num"}));
    total += flits;
  }
  return total;
}

}  // namespace npud::monitor
