// Which of the node's chips a container has.
#pragma once

#include <compare>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "services/duplicates/detection/container.h"

namespace npud::duplicates {

// A whole chip, or one vNPU of it.
struct Use {
  int chip;  // A physical ID.
  std::optional<uint32_t> vnpu;

  auto operator<=>(const Use&) const = default;
};

// A chip or a vNPU as the host shows it.
struct HostDevice {
  Use use;
  // In its node's name and in ASCEND_VISIBLE_DEVICES. It need not be the minor number.
  int number;
  std::optional<DeviceId> id;  // Nothing if the node cannot be seen.
  // The text of /proc/PID/cgroup for each process that the driver reports on it.
  std::vector<std::string> process_cgroups;
};

struct Reach {
  std::set<Use> uses;
  // It could open any chip. That alone is no use of one.
  bool every_chip = false;
};

// `pods_have_ascend_runtime`: that runtime is the default for pods, whatever their records say.
Reach ReachOf(const Container& container, const std::vector<HostDevice>& devices,
              bool pods_have_ascend_runtime);

}  // namespace npud::duplicates
