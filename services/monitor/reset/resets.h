// Hot reset: one machine for the idle modes and for online recovery. state.proto lists its phases.
//
// A group is withheld under a token from the first phase to the last. The call is ordered only when
// the plugin echoes that token, nobody holds the chips (but a job that has been told), the driver
// shows no process, and all that is on disk.
#pragma once

#include "common/base/status.h"
#include "services/monitor/state/monitor_state.h"

namespace npud::monitor {

void AdvanceResets(MonitorState& state);
Millis NextResetDeadline(const MonitorState& state);

// The driver has returned from the call that was ordered under `token`.
void EndResetCall(MonitorState& state, const std::string& token, const absl::Status& status);

// For a state that was just loaded: a call that may have been made is not made again.
void ResumeResets(MonitorState& state);

api::ResetHelp ResetHelpOf(const MonitorState& state, const stored::Chip& chip, api::Level level);

}  // namespace npud::monitor
