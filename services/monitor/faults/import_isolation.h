// Takes over the isolation that the device-info ConfigMap records, from upstream or from a monitor
// whose state file is lost.
#pragma once

#include "services/monitor/state/monitor_state.h"

namespace npud::monitor {

// Adds an unseen chip if there is none.
stored::Chip& ChipNumbered(MonitorState& state, int physical_id);

void Isolate(const MonitorState& state, stored::Chip& chip, const std::string& reason);

// A listed chip stays isolated whatever its reasons say, and even if they cannot be read.
void ImportIsolation(MonitorState& state, const api::RecordedIsolation& recorded);

}  // namespace npud::monitor
