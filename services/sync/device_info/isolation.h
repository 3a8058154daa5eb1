// The two keys of the device-info ConfigMap that record isolation, and operators' edits of them.
//
// The list that npud last wrote is kept in an annotation, which the same write replaces. Any
// difference between the two is therefore an edit, whatever crashed or timed out in between, and a
// ConfigMap that was deleted or could not be read shows none.
#pragma once

#include <set>
#include <span>

#include "protos/cluster.pb.h"
#include "services/sync/shared/edit.h"
#include "services/sync/shared/node_state.h"

namespace npud::sync {

inline constexpr const char* kIsolatedKey = "ManuallySeparateNPU";
inline constexpr const char* kReasonsKey = "UpgradeFaultReason";
inline constexpr const char* kLastIsolatedAnnotation = "npud/last-isolated";

bool IsIsolated(const api::Chip& chip);

// The values of the two keys.
std::string IsolatedList(const NodeState& state);
std::string ReasonsJson(const NodeState& state, std::span<const api::Chip> chips);

// One for each chip that an operator added to the list or took off it.
std::set<Edit> IsolationEdits(const NodeState& state, const Json& config_map);

// Needs no hardware, because the monitor waits for this before it describes any.
api::RecordedIsolation RecordedIsolation(const CustomNames& names, const Json& config_map);

}  // namespace npud::sync
