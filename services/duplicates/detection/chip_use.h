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
struct ChipUse {
  int chip;  // A physical ID.
  std::optional<uint32_t> vnpu;

  auto operator<=>(const ChipUse&) const = default;
};

// A chip or a vNPU as the host shows it.
struct HostDevice {
  ChipUse use;
  // In its node's name and in ASCEND_VISIBLE_DEVICES. It need not be the minor number.
  int number;
  std::optional<DeviceId> id;  // Nothing if the node cannot be seen.
  // The text of /proc/PID/cgroup for each process that the driver reports on it.
  std::vector<std::string> process_cgroups;
};

struct ChipAccess {
  std::set<ChipUse> uses;
  // It could open any chip. That alone does not count as using one.
  bool every_chip = false;
};

// `pods_have_ascend_runtime`: that runtime is the default for pods, whatever their records say.
ChipAccess AccessOf(const Container& container, const std::vector<HostDevice>& devices,
                    bool pods_have_ascend_runtime);

}  // namespace npud::duplicates
