// The driver's programs, told apart by the name of this file: hccn_tool, and the Atlas 200I SoC's
// daemons slogd and dmp_daemon.
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string>

#include "e2e/simulator/behaviour.h"

namespace npud::sim {
namespace {

using Arguments = std::span<char*>;

bool Has(Arguments arguments, std::string_view flag) {
  return std::ranges::find(arguments, flag) != arguments.end();
}

int NumberAfter(Arguments arguments, std::string_view flag) {
  const auto found = std::ranges::find(arguments, flag);
  return arguments.end() - found < 2 ? -1 : std::stoi(found[1]);
}

void PrintPortTable(const Chip& chip) {
  const char* rule = "+--------+--------+--------+--------+--------+--------+";
  std::printf("%s\n| UDie   | Port   | Speed  | Type   | Link   | Media  |\n%s\n", rule, rule);
  for (const Port& port : chip.ports) {
    std::printf("| %-6d | %-6d | 400G   | %-6s | %-6s | Copper |\n", port.die, port.number,
                port.ethernet ? "ETH" : "UB", port.wired && port.up ? "UP" : "DOWN");
  }
  std::puts(rule);
}

bool AnswerForPorts(Chip& chip, Arguments arguments) {
  const Port* port = chip.ports.Find([&](const Port& other) {
    return other.die == NumberAfter(arguments, "-u") &&
           other.number == NumberAfter(arguments, "-p");
  });
  if (Has(arguments, "-dev_info")) {
    PrintPortTable(chip);
  } else if (port && Has(arguments, "-port_info")) {
    std::printf("port_enable: %s\n", port->wired ? "on" : "off");
  } else if (port && Has(arguments, "-stat")) {
    std::printf("tx_busi_flit_num: %" PRIu64 "\nrx_busi_flit_num: 0\n", chip.packets);
  } else {
    return false;
  }
  return true;
}

bool AnswerForLink(const Chip& chip, Arguments arguments) {
  if (Has(arguments, "-link")) {
    std::printf("link status: %s\n", chip.link_down ? "DOWN" : "UP");
  } else if (Has(arguments, "-stat")) {
    std::printf("packet statistics:\nroce_tx_all_pkt_num:%" PRIu64 "\nroce_rx_all_pkt_num:0\n",
                chip.packets);
  } else {
    return false;
  }
  return true;
}

int HccnTool(SharedNode& shared, Arguments arguments) {
  const bool a5 = shared.With([](const Node& node) { return node.family == Family::kA5; });
  Chip* chip = shared.With([&](Node& node) {
    return node.chips.Find([&](const Chip& other) {
      return (a5 ? other.logic_id : other.physical_id) == NumberAfter(arguments, "-i");
    });
  });
  if (!chip || SufferTroubles(shared, "hccn_tool", chip->physical_id) != dcmi::kOk) return 1;
  const bool answered = shared.With([&](Node&) {
    return a5 ? AnswerForPorts(*chip, arguments) : AnswerForLink(*chip, arguments);
  });
  return answered ? 0 : 1;
}

}  // namespace
}  // namespace npud::sim

int main(int argc, char** argv) {
  using namespace npud::sim;
  const auto self = std::filesystem::canonical("/proc/self/exe");
  if (self.filename() == "hccn_tool") {
    SharedNode shared(RootOfDriverFile(self));
    return HccnTool(shared, Arguments(argv, argc));
  }
  MarkRunning(self.parent_path().parent_path(), self.filename().string());
  for (;;) pause();
}
