// The variables that slow-node detection wants in each container.
#pragma once

#include "common/base/json.h"
#include "protos/cluster.pb.h"

namespace npud::sync {

inline constexpr const char* kSlowNodeConfigMap = "steptime-dtpgroup";

// The ConfigMap's one value, under any key, is {"data": {"PerfDumpPath": ..., ...}}.
void AddSlowNodeEnvironment(const Json& config_map, api::ClusterState& snapshot);

}  // namespace npud::sync
