// The two keys of the device-info ConfigMap that record isolation, and operators' edits of them.
//
// The list that npud last wrote is kept in an annotation, which the same write replaces. Any
// difference between the two is therefore an edit, whatever crashed or timed out in between, and a
// ConfigMap that was deleted or could not be read shows none.
#pragma once

#include <map>
#include <span>

#include "protos/cluster.pb.h"
#include "services/sync/shared/node_state.h"

namespace npud::sync {

inline constexpr const char* kIsolatedKey = "ManuallySeparateNPU";
inline constexpr const char* kReasonsKey = "UpgradeFaultReason";
inline constexpr const char* kLastIsolatedAnnotation = "npud/last-isolated";

bool IsIsolated(const api::Chip& chip);

// The values of the two keys.
std::string IsolatedList(const View& view);
std::string ReasonsJson(const View& view, std::span<const api::Chip> chips);

// For each chip that an operator added to the list (true) or took off it (false).
std::map<int, bool> IsolationEdits(const View& view, const Json& config_map);

// Needs no hardware, because the monitor waits for this before it describes any.
api::RecordedIsolation RecordedIsolation(const CustomNames& names, const Json& config_map);

}  // namespace npud::sync
