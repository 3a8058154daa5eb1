// Says in words what keeps a faulty chip's reset from starting.
#pragma once

#include "services/monitor/state/monitor_state.h"

namespace npud::monitor {

// Empty if nothing does, or if npud does not mean to reset the chip.
std::string ResetObstacle(const MonitorState& state, const stored::Chip& chip);

// Only the obstacles that will not go when a pod ends: processes that belong to no holder. One
// sentence for each group.
std::set<std::string> BlockedResets(const MonitorState& state);

}  // namespace npud::monitor
