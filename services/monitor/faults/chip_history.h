// Keeps each saved history (isolation, fault counts, reset budget) with the physical chip that
// earned it, when cards are moved, replaced or removed. Chips are told apart by their die IDs, and
// one that does not tell its die ID is taken for the chip that was there before.
#pragma once

#include "services/monitor/state/monitor_state.h"

namespace npud::monitor {

// Takes the chips and their IDs from the driver's list.
void TakeListing(MonitorState& state, const std::vector<api::Chip>& listed);

// The chip at `physical_id` has told its die ID. True if another chip was there before.
bool Identify(MonitorState& state, int physical_id, const std::string& die_id);

// Whether a chip that has not told its die ID could be one that is kept out elsewhere or was.
bool MayBeAnIsolatedChip(const MonitorState& state, int physical_id);

// Stops listing the chips that the driver does not list, but keeps their histories.
void RetireMissingChips(MonitorState& state, size_t most = SIZE_MAX);

}  // namespace npud::monitor
