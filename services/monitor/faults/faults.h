// Which faults a chip has, from the driver's events and polls, and how they escalate.
//
// An occurrence takes effect at once. A recovery only asks for a poll, which decides. Only a change
// from absent to present counts toward a rule, so neither a repeated event nor a restart does.
#pragma once

#include "services/monitor/state/monitor_state.h"

namespace npud::monitor {

struct DriverEvent {
  int logic_id;
  Code code;
  api::FaultEvent::Assertion assertion;
  unsigned severity;
};

void ApplyEvent(MonitorState& state, stored::Chip& chip, const DriverEvent& event);
// `reading` must not be a failure. `first` says that nothing was known of the chip just before.
void ApplyReading(MonitorState& state, stored::Chip& chip, const Reading& reading, bool first);
// The driver calls such a chip critical, but may list no code that says why.
bool HasLostHeartbeat(const stored::Chip& chip, const Reading& reading);
// Raises or clears a code on the monitor's own evidence. Polls leave it alone.
void Infer(MonitorState& state, stored::Chip& chip, Code code, bool present);

// Runs the chip's timers.
void AdvanceFaults(MonitorState& state, stored::Chip& chip);
Millis NextFaultDeadline(const MonitorState& state, const stored::Chip& chip);
// After a change of policy: an escalation takes its rule's new level, or ends with its rule.
void RejudgeEscalations(MonitorState& state, stored::Chip& chip);
// Ends the isolation, whether a rule or an operator imposed it.
void ReleaseIsolation(MonitorState& state, stored::Chip& chip);

// Adds one if there is none.
stored::Track& TrackOf(stored::Chip& chip, Code code);
bool IsActive(const stored::Chip& chip, Code code);

// The policy's, except that the link-down setting caps the link's rule or stands in for it.
std::optional<DurationRule> DurationRuleOf(const MonitorState& state, Code code);

// Before any escalation.
api::Level OwnLevel(const Policy& policy, const stored::Track& track);
// LEVEL_NORMAL for a code that is neither active nor escalated.
api::Level LevelOf(const Policy& policy, const stored::Track& track);

struct Levels {
  api::Level health = api::LEVEL_NORMAL;
  api::Level network = api::LEVEL_NORMAL;

  bool unhealthy() const { return health >= api::LEVEL_RESTART_REQUEST; }
  bool network_unhealthy() const { return network >= api::LEVEL_SUB_HEALTH; }
};

Levels LevelsOf(const Policy& policy, const stored::Chip& chip);

// The driver calls the chip unwell, and its faults make it unhealthy.
bool IsKnownBroken(const MonitorState& state, int chip);

}  // namespace npud::monitor
