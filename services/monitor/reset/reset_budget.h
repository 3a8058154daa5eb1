// A chip gets three resets in six hours. A reset that fails is charged to every chip that it leaves
// broken, or a group that stays down would be reset for each of its chips in turn.
#pragma once

#include "services/monitor/reset/reset_group.h"

namespace npud::monitor {

uint32_t ResetsLeft(const stored::Chip& chip);

// The chip that a reset of the group would be for. Null if no faulty chip has a reset left.
stored::Chip* ChipToReset(MonitorState& state, Group group);

void ChargeForStart(MonitorState& state, Group group);
void ChargeForFailure(MonitorState& state, const stored::Reset& reset);
// For when another try would end the same way.
void SpendAllResets(stored::Chip& chip);

void RefillBudgets(MonitorState& state);

}  // namespace npud::monitor
