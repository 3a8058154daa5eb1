// The content of the device-info ConfigMap, which Volcano and ClusterD read.
#pragma once

#include "services/sync/shared/node_state.h"

namespace npud::sync {

inline constexpr const char* kDeviceInfoKey = "DeviceInfoCfg";

inline kube::Ref DeviceInfoRef(const Settings& settings) {
  return {kube::kConfigMap, kSystemNamespace, "mindx-dl-deviceinfo-" + settings.node.name};
}

// Every key but the two of isolation.h. `chips` replaces the chips of `state`.
JsonObject DeviceInfoData(const NodeState& state, const std::vector<api::Chip>& chips,
                          int64_t update_time);

// Zero if the ConfigMap has none.
int64_t UpdateTimeOf(const Json& config_map);

}  // namespace npud::sync
