// The monitor's state as the other services see it.
#pragma once

#include "services/monitor/state/monitor_state.h"

namespace npud::monitor {

// Without the switches and the DPUs.
api::Hardware ViewOf(const MonitorState& state);

// Why nothing can be said of the chip's present state. Empty if it is known.
std::string WhyUnknown(const MonitorState& state, int chip);

}  // namespace npud::monitor
