// The chips that one reset call takes down together, and who is using them.
#pragma once

#include <span>

#include "services/monitor/state/monitor_state.h"

namespace npud::monitor {

// Physical IDs.
using Group = std::span<const int>;

inline Group GroupOf(const stored::Reset& reset) {
  return {reset.chips().data(), static_cast<size_t>(reset.chips_size())};
}

// In order, `chip` included. Empty if the driver has not said enough to tell.
std::vector<int> ResetGroupOf(const MonitorState& state, const stored::Chip& chip);

// The chip that the driver's call must name.
int CallTargetOf(const MonitorState& state, const stored::Chip& chip);

// These two need `state.holdings`.
std::vector<const api::Holding*> HoldingsOf(const MonitorState& state, Group group);
bool HasOutsideHolder(const MonitorState& state, Group group);

// Whether each chip has had a probe that began after `ticket`.
bool ProbedSince(const MonitorState& state, Group group, Ticket ticket);
// By the last probes. A chip that has had none, or whose query failed, is neither. But a dead
// chip cannot list its processes, so there the container runtimes decide alone.
bool HasNoProcess(const MonitorState& state, Group group);
bool HasBooted(const MonitorState& state, Group group);

// Such as "process 1234 (python) has chip 6". Empty if the last probes showed none.
std::string NameProcesses(const MonitorState& state, Group group);
// The same, or else the chip whose processes should be known and are not.
std::string ProcessObstacle(const MonitorState& state, Group group);

// Those at a level that a reset can cure.
std::vector<stored::Chip*> CurableChipsOf(MonitorState& state, Group group);

}  // namespace npud::monitor
