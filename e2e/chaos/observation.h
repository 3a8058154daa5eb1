// What can be seen of a node from outside npud, at one moment. Chips go by physical ID.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace npud::chaos {

using Chips = std::set<int>;
using ChipsByPod = std::map<std::string, Chips>;

// The device-info ConfigMap.
struct DeviceInfo {
  Chips free, unhealthy, recovering, isolated;
  int64_t update_time = 0;
};

struct PodObject {
  std::string phase;
  // kubelet's reason for a rejection.
  std::string message;
  // As npud has annotated it.
  Chips real_chips;
  // Its container needed a second try, as when containerd died during the first.
  bool restarted = false;
};

struct KubeletLists {
  // The healthy device IDs.
  Chips offered;
  ChipsByPod ids;
};

struct Observation {
  // The device nodes in the containers that are alive.
  ChipsByPod mounted;
  std::map<std::string, PodObject> pods;
  DeviceInfo info;
  // Absent while kubelet does not answer.
  std::optional<KubeletLists> kubelet;
  // The simulator's: the codes that are active, and how often each chip was reset.
  std::map<int, std::set<uint32_t>> faults;
  std::map<int, int> resets;
};

}  // namespace npud::chaos
