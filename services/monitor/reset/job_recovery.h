// Online recovery's dealings with the job, which reads them in its reset-config ConfigMap.
#pragma once

#include "services/monitor/reset/reset_group.h"

namespace npud::monitor {

// The words of reset.json.
inline constexpr const char* kRepeatRequest = "restart_request";
inline constexpr const char* kRestartJob = "restart";
inline constexpr const char* kResetChips = "reset";
inline constexpr const char* kIsolate = "isolate";

// What to tell the job that holds the group, if it can recover from the group's faults in place.
// The token is left empty.
std::optional<api::JobRecovery> PlanRecovery(MonitorState& state, Group group);

// Whether the chip's group will have its own recovery once that of the pod's other group has ended.
bool AwaitsItsTurn(const MonitorState& state, const stored::Chip& chip);

// Why the recovery must be given up although no wait has run out. Empty if it can go on.
std::string ObstacleTo(MonitorState& state, const stored::Reset& reset);

// Whether the job's ConfigMap says what `recovery` does.
bool JobWasTold(const MonitorState& state, const api::JobRecovery& recovery);

// Whether the group's faults have come to need more than the job was told.
bool NeedsStrongerPolicy(MonitorState& state, const stored::Reset& reset);

// Keeps the outcome published until the job has been told of it.
void EndRecovery(MonitorState& state, api::JobRecovery recovery, bool recovered);
void ForgetToldOutcomes(MonitorState& state);

}  // namespace npud::monitor
