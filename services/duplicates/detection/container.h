// A running container, reduced to what gives it access to chips, parsed from its runtime's record.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/base/json.h"
#include "protos/findings.pb.h"

namespace npud::duplicates {

// Of a character device.
struct DeviceId {
  static constexpr int64_t kAny = -1;
  int64_t major_number = kAny;
  int64_t minor_number = kAny;

  bool operator==(const DeviceId&) const = default;
};

struct Container {
  struct Rule {
    bool allow;
    DeviceId devices;
  };
  struct DeviceNode {
    std::string name;  // Such as "davinci3".
    std::optional<DeviceId> id;
  };

  api::RunningContainer identity;
  // Such as "Docker" or "containerd namespace default".
  std::string place;
  // The device cgroup's rules on reading and writing, of which the last that matches counts.
  std::vector<Rule> rules;
  // The chips' nodes that it was given and may open.
  std::vector<DeviceNode> nodes;
  // The device names of Huawei's CDI devices, where the runtime does not show them resolved.
  std::vector<std::string> cdi_devices;
  // ASCEND_VISIBLE_DEVICES, which does something only under an Ascend runtime.
  std::string visible_devices;
  bool ascend_runtime = false;

  bool in_pod() const { return !identity.pod_name().empty(); }
  bool Allows(DeviceId device) const;
  // False for the ordinary container, which need not be remembered.
  bool MayReachChips() const;
};

// Gives a label's value, or nothing.
using LabelLookup = std::function<std::string(const char* key)>;

// `runtime` is whatever the engine says of the program that runs the container. Both give nothing
// for a pod's sandbox, which is privileged if the pod is but never does anything.
std::optional<Container> FromOciSpec(const std::string& id, const LabelLookup& labels,
                                     const Json& spec, const std::string& runtime);
std::optional<Container> FromDockerInspection(const Json& inspection);

}  // namespace npud::duplicates
