// The content of the device-info ConfigMap, which Volcano and ClusterD read.
#pragma once

#include "common/kube/object.h"
#include "services/sync/shared/node_state.h"

namespace npud::sync {

inline constexpr const char* kDeviceInfoKey = "DeviceInfoCfg";

inline kube::Ref DeviceInfoRef(const Settings& settings) {
  return {kube::kConfigMap, kSystemNamespace, "mindx-dl-deviceinfo-" + settings.node.name};
}

// Every key but the two of isolation.h. `chips` stands in for the view's own.
JsonObject DeviceInfoData(const View& view, const std::vector<api::Chip>& chips,
                          int64_t update_time);

// What ClusterD computes of the "DeviceInfo" member. It ignores a node whose code differs.
std::string CheckCode(const Json& device_info);

// Zero if the ConfigMap has none.
int64_t UpdateTimeOf(const Json& config_map);

}  // namespace npud::sync
