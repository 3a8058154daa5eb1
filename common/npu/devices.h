// What a node offers: its chips, cut into devices and named as upstream names them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/settings/settings.h"
#include "protos/hardware.pb.h"

namespace npud {

inline constexpr std::string_view kResourcePrefix = "huawei.com/";
inline constexpr std::string_view kCoreType = "npu-core";

// Annotations of a pod. The scheduler's choice is under the resource's name.
inline constexpr const char* kKubeletIdsAnnotation = "huawei.com/kltDev";
inline constexpr const char* kRealDevicesAnnotation = "huawei.com/AscendReal";
inline constexpr const char* kPredicateTimeAnnotation = "predicate-time";
// The predicate-time of a pod that has been given its chips.
inline constexpr const char* kServedMarker = "18446744073709551615";

// "huawei.com/Ascend910" for "Ascend910".
inline std::string ResourceName(std::string_view type) {
  return std::string(kResourcePrefix).append(type);
}

// Such as "Ascend910-3", whatever the mode.
std::string ChipName(api::Family family, int physical_id);

// The number in "Ascend910-3", in any letter case, or a bare "3". Nothing for another family's
// name.
std::optional<int> ParseChipName(api::Family family, std::string_view name);

// False for a snapshot in which the monitor still waits for something.
inline bool HasChips(const api::Hardware& hardware) { return !hardware.chips().empty(); }

// Null if the node has no such chip.
const api::Chip* FindChip(const api::Hardware& hardware, int physical_id);

// The number in the chip's device node and in ASCEND_VISIBLE_DEVICES.
int DeviceNumber(api::Family family, const api::Chip& chip);

// One entry of kubelet's list.
struct OfferedDevice {
  enum class Kind { kChip, kShare, kSoftShare, kVnpu, kCore };

  Kind kind;
  // The resource without "huawei.com/".
  std::string type;
  std::string id;
  // A physical ID.
  int chip;
  std::optional<uint32_t> vnpu_id;
};

// "Ascend310P-2c-100-0" of type "Ascend310P-2c"; nothing if the template is unknown.
std::optional<OfferedDevice> DescribeVnpu(api::Family family, int chip, const api::Vnpu& vnpu);

// In the order of the chips. A sliced chip is never offered whole. Fails, naming the setting, if
// the settings ask for a mode that this hardware lacks.
absl::StatusOr<std::vector<OfferedDevice>> ListDevices(const api::Hardware& hardware,
                                                       const Settings& settings);

}  // namespace npud
