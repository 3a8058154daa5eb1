// What npud keeps on its Node: labels, annotations and one condition.
#pragma once

#include "services/sync/shared/node_state.h"

namespace npud::sync {

inline constexpr const char* kFaultCondition = "NPUFault";

// Only what NodePatch and the functions below read.
Json TrimNode(const Json& node);

// The first InternalIP.
std::string NodeIp(const Json& node);
std::string ContainerRuntime(const Json& node);

// A patch of the Node's status that brings it up to date; empty if it is.
JsonObject NodePatch(const NodeState& state, const Json& node, int64_t now_millis);

}  // namespace npud::sync
