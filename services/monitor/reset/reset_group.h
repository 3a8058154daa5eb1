// The chips that one reset call takes down together, and who is using them.
#pragma once

#include <span>

#include "services/monitor/state/monitor_state.h"

namespace npud::monitor {

// Physical IDs.
using Group = std::span<const int>;

inline Group GroupOf(const state::Reset& reset) {
  return {reset.chips().data(), static_cast<size_t>(reset.chips_size())};
}

// In order, `chip` included. Empty if the driver has not said enough to tell.
std::vector<int> ResetGroupOf(const World& world, const state::Chip& chip);

// The chip that the driver's call must name.
int CallTargetOf(const World& world, const state::Chip& chip);

// These two need `world.holdings`.
std::vector<const api::Holding*> HoldingsOf(const World& world, Group group);
bool HasOutsideHolder(const World& world, Group group);

// Whether each chip has had a close look that began after `ticket`.
bool LookedAtSince(const World& world, Group group, Ticket ticket);
// By the last close looks. A chip that has had none, or whose query failed, is neither. But a dead
// chip cannot list its processes, so there the container runtimes decide alone.
bool HasNoProcess(const World& world, Group group);
bool HasBooted(const World& world, Group group);

// Such as "process 1234 (python) has chip 6". Empty if the last close looks showed none.
std::string NameProcesses(const World& world, Group group);
// The same, or else the chip whose processes should be known and are not.
std::string ProcessObstacle(const World& world, Group group);

// Those at a level that a reset can cure.
std::vector<state::Chip*> CurableChipsOf(World& world, Group group);

}  // namespace npud::monitor
