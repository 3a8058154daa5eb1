// What npud has published for one node, read from the real API server.
#pragma once

#include "e2e/harness/scenario.h"

namespace npud::e2e {

inline constexpr uint32_t kNeedsReset = 0x80C98001;
inline constexpr uint32_t kTwiceIsolates = 0x80C98000;
inline constexpr const char* kSystemMaps = "/api/v1/namespaces/kube-system/configmaps";
inline constexpr const char* kJobMaps = "/api/v1/namespaces/default/configmaps";

inline Json ConfigMap(const std::string& name, const JsonObject& data) {
  return JsonObject{{"metadata", JsonObject{{"name", name}}}, {"data", data}};
}

struct Published {
  std::string MapName() const { return "mindx-dl-deviceinfo-" + node; }
  std::string MapPath() const { return kSystemMaps + ("/" + MapName()); }
  std::string NodePath() const { return "/api/v1/nodes/" + node; }

  std::string Key(const std::string& key) const {
    return TextAt(cluster.Get(MapPath()), "data", key);
  }
  std::string Isolated() const { return Key("ManuallySeparateNPU"); }

  // Such as Listed("-Unhealthy"). Not a list while there is no ConfigMap.
  std::string Listed(const std::string& suffix, const std::string& resource = kAscend910) const {
    const Json config = ParseJson(Key("DeviceInfoCfg")).value_or(Json());
    return config.is_null() ? "(none)"
                            : TextAt(config, "DeviceInfo", "DeviceList", resource + suffix);
  }

  std::string OnNode(const char* section, const std::string& key) const {
    return TextAt(cluster.Get(NodePath()), "metadata", section, key);
  }

  // The reasons of the Events that this node's npud has recorded.
  Words Events() const {
    Words reasons;
    const Json events = cluster.Get("/api/v1/events");
    for (const Json& event : ItemsAt(events, "items")) {
      if (TextAt(event, "source", "host") == node) reasons.push_back(TextAt(event, "reason"));
    }
    return reasons;
  }

  void SetIsolated(const std::string& list) const {
    cluster.Request("PATCH", MapPath(),
                    JsonObject{{"data", JsonObject{{"ManuallySeparateNPU", list}}}});
  }

  const Cluster& cluster;
  std::string node;
};

}  // namespace npud::e2e
