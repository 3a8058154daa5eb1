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

bool NeedsPortChecks(const state::Chip& chip, api::Family family) {
  return std::ranges::any_of(chip.tracks(), [&](const state::Track& track) {
    return IsPortCode(track.code()) &&
           (family == api::FAMILY_A5 ? track.active() : track.inferred());
  });
}

void ApplyPorts(World& world, state::Chip& chip, const Ports& ports) {
  // While the driver reports the link itself, its recovery event is the faster witness.
  Infer(world, chip, kLinkDown, ports.link_down && !TrackOf(chip, kLinkDown).reported());
  Infer(world, chip, kEthernetPortDown, ports.ethernet_down > 0);
  Infer(world, chip, kOneEthernetPortDown, ports.ethernet_down == 1);
  Infer(world, chip, kBothEthernetPortsDown, ports.ethernet_down > 1);
  Infer(world, chip, kUbPortDown, ports.ub_down > 0 && IsActive(chip, kUbPortDown));
}

void AdvanceUbPorts(World& world) {
  const bool everywhere = std::ranges::all_of(world.node.chips(), [&](const state::Chip& chip) {
    return !world.sights.contains(IdOf(chip)) || IsActive(chip, kUbPortDown);
  });
  for (state::Chip& chip : *world.node.mutable_chips()) {
    const bool down = IsActive(chip, kUbPortDown);
    if (!down || everywhere) {
      chip.clear_alone_with_port_down_at();
    } else if (!chip.has_alone_with_port_down_at()) {
      chip.set_alone_with_port_down_at(world.now.steady);
    }
    const bool alone = chip.has_alone_with_port_down_at() &&
                       world.Reached(chip.alone_with_port_down_at() + kTimeForTheOthers.count());
    const bool was_everywhere = IsActive(chip, kUbPortDownEverywhere);
    Infer(world, chip, kUbPortDownHere, alone);
    Infer(world, chip, kUbPortDownEverywhere, down && !alone && (everywhere || was_everywhere));
  }
}

}  // namespace npud::monitor
