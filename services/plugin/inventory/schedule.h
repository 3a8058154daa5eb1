// What Volcano chose for a pod, read from its annotations and checked against the node.
#pragma once

#include "protos/cluster.pb.h"
#include "services/plugin/inventory/inventory.h"

namespace npud::plugin {

// ClusterD and Volcano search kubelet's rejections for these.
inline constexpr std::string_view kNoValidPod = "not get valid pod";
inline constexpr std::string_view kNoSuchChip = "NoNPUResource";
inline constexpr std::string_view kSlicingFailed = "NPUSegmentFailed";

inline constexpr const char* kCoreQuotaAnnotation = "huawei.com/scheduler.softShareDev.aicoreQuota";
inline constexpr const char* kMemoryQuotaAnnotation = "huawei.com/scheduler.softShareDev.hbmQuota";
inline constexpr const char* kSharePolicyAnnotation = "huawei.com/scheduler.softShareDev.policy";

struct Schedule {
  // For the whole pod, in the annotation's order. For a slice, the chip to cut it from.
  std::vector<api::Device> devices;
  // How many of kubelet's IDs stand for each.
  int ids_per_device = 1;
  // At most one of these is set.
  std::string vnpu_template;
  std::optional<api::SoftShare> soft_share;
};

absl::StatusOr<Schedule> ReadSchedule(const api::Pod& pod, const Resource& resource,
                                      const Inventory& inventory);

// A vNPU made on demand, as AscendReal names it: "Ascend310P-2c-100-1_0". Its template must be
// known.
api::Device SlicedDevice(api::Family family, int chip, const api::Vnpu& vnpu);

}  // namespace npud::plugin
