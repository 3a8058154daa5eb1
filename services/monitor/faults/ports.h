// The faults that follow from the state of a chip's link, or on A5 of its ports.
#pragma once

#include "services/monitor/state/monitor_state.h"

namespace npud::monitor {

// What hccn_tool says. Unwired ports are not counted.
struct Ports {
  bool link_down = false;
  int ethernet_down = 0;
  int ub_down = 0;
};

// Whether news of this code is a reason to ask hccn_tool.
bool IsPortCode(Code code);
// Whether hccn_tool should be asked at every poll, because only it can end one of the faults.
bool NeedsPortChecks(const MonitorState& state, const stored::Chip& chip);

void ApplyPorts(MonitorState& state, stored::Chip& chip, const Ports& ports);

// A5: a UB port that is down on one chip isolates it. On every chip, the switch is to blame.
void AdvanceUbPorts(MonitorState& state);
// When the chip counts as alone with its port down, or kNever.
Millis UbPortDeadline(const stored::Chip& chip);

}  // namespace npud::monitor
