// Says why a chip is as it is and what will bring it back, or what a code would do to a chip.
#pragma once

#include "common/base/status.h"
#include "protos/monitor/explanation.pb.h"
#include "services/monitor/state/monitor_state.h"

namespace npud::monitor {

// `state.now` must be the present.
absl::StatusOr<api::Explanation> Explain(const MonitorState& state, const api::Question& question);

}  // namespace npud::monitor
