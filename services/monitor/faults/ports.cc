#include "services/monitor/faults/ports.h"

#include <algorithm>

#include "services/monitor/faults/faults.h"

namespace npud::monitor {
namespace {

// The chips report a switch's failure, and its recovery, one by one. Judging the first or the last
// of them alone would have its job killed.
constexpr Duration kTimeForTheOthers = 1s;

}  // namespace

bool IsPortCode(Code code) {
  return code == kLinkDown || code == kEthernetPortDown || code == kUbPortDown;
}

bool NeedsPortChecks(const MonitorState& state, const stored::Chip& chip) {
  return std::ranges::any_of(chip.tracks(), [&](const stored::Track& track) {
    return IsPortCode(track.code()) && (state.HasUnifiedBus() ? track.active() : track.inferred());
  });
}

void ApplyPorts(MonitorState& state, stored::Chip& chip, const Ports& ports) {
  // While the driver reports the link itself, its recovery event is the faster witness.
  Infer(state, chip, kLinkDown, ports.link_down && !TrackOf(chip, kLinkDown).reported());
  Infer(state, chip, kEthernetPortDown, ports.ethernet_down > 0);
  Infer(state, chip, kOneEthernetPortDown, ports.ethernet_down == 1);
  Infer(state, chip, kBothEthernetPortsDown, ports.ethernet_down > 1);
  Infer(state, chip, kUbPortDown, ports.ub_down > 0 && IsActive(chip, kUbPortDown));
}

Millis UbPortDeadline(const stored::Chip& chip) {
  if (!chip.has_alone_with_port_down_at()) return kNever;
  return chip.alone_with_port_down_at() + kTimeForTheOthers.count();
}

void AdvanceUbPorts(MonitorState& state) {
  const bool everywhere = std::ranges::all_of(state.node.chips(), [&](const stored::Chip& chip) {
    return !state.observations.contains(IdOf(chip)) || IsActive(chip, kUbPortDown);
  });
  for (stored::Chip& chip : *state.node.mutable_chips()) {
    const bool down = IsActive(chip, kUbPortDown);
    if (!down || everywhere) {
      chip.clear_alone_with_port_down_at();
    } else if (!chip.has_alone_with_port_down_at()) {
      chip.set_alone_with_port_down_at(state.now.steady);
    }
    const bool alone = state.Reached(UbPortDeadline(chip));
    const bool was_everywhere = IsActive(chip, kUbPortDownEverywhere);
    Infer(state, chip, kUbPortDownHere, alone);
    Infer(state, chip, kUbPortDownEverywhere, down && !alone && (everywhere || was_everywhere));
  }
}

}  // namespace npud::monitor
