#include "services/plugin/inventory/schedule.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/npu/vnpu_templates.h"
#include "services/plugin/inventory/pods.h"

namespace npud::plugin {
namespace {

using Kind = OfferedDevice::Kind;

absl::Status Missing(std::string_view name) {
  return absl::NotFoundError(fmt::format("{}: this node has no \"{:.60}\"", kNoSuchChip, name));
}

// On A5 the scheduler's names carry logic IDs.
absl::StatusOr<api::Device> ReadChip(const std::string& name, const Inventory& inventory) {
  const std::optional<int> number = ParseChipName(inventory.family(), name);
  for (const api::Chip& chip : inventory.hardware.chips()) {
    if (number == DeviceNumber(inventory.family(), chip)) {
      return WholeChip(inventory.family(), chip.physical_id());
    }
  }
  return Missing(name);
}

absl::StatusOr<api::Device> ReadDevice(const std::string& name, const Resource& resource,
                                       const Inventory& inventory) {
  std::string id = name;
  if (resource.kind != Kind::kShare) {
    ASSIGN_OR_RETURN(api::Device chip, ReadChip(name, inventory));
    if (resource.pooled()) return chip;
    id = chip.name();
  }
  const OfferedDevice* device = resource.Find(id);
  if (!device) return Missing(name);
  return RealDevice(*device);
}

// "0-vir02".
absl::StatusOr<Schedule> ReadSlice(const std::string& item, const Inventory& inventory) {
  const size_t dash = item.find('-');
  ASSIGN_OR_RETURN(const api::Device chip, ReadChip(item.substr(0, dash), inventory));
  const std::string name = item.substr(dash + 1);
  const VnpuTemplate* shape = FindVnpuTemplate(inventory.family(), name);
  if (!shape) {
    return absl::InvalidArgumentError(
        fmt::format("{}: this chip has no template \"{:.60}\"", kSlicingFailed, name));
  }
  return Schedule{{chip}, shape->ai_cores, name};
}

absl::Status ReadQuotas(const api::Pod& pod, Schedule& schedule) {
  const auto cores = ParseInteger<uint32_t>(Trim(AnnotationOf(pod, kCoreQuotaAnnotation)));
  const auto memory = ParseInteger<uint32_t>(Trim(AnnotationOf(pod, kMemoryQuotaAnnotation)));
  if (schedule.devices.size() != 1 || cores < 1U || cores > 100U || !memory) {
    return absl::InvalidArgumentError(
        fmt::format("a soft share needs one chip, {} from 1 to 100 and {} in MB",
                    kCoreQuotaAnnotation, kMemoryQuotaAnnotation));
  }
  schedule.ids_per_device = static_cast<int>(*cores);
  schedule.soft_share.emplace().set_core_percent(*cores);
  schedule.soft_share->set_memory_megabytes(*memory);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Schedule> ReadSchedule(const api::Pod& pod, const Resource& resource,
                                      const Inventory& inventory) {
  const std::string key = ResourceName(resource.type);
  const std::vector<std::string> items = SplitList(AnnotationOf(pod, key));
  if (items.empty()) {
    return absl::FailedPreconditionError(
        fmt::format("{}: it has no annotation {}; was it scheduled by Volcano?", kNoValidPod, key));
  }
  if (resource.kind == Kind::kCore && items.size() == 1 &&
      items[0].find("-vir") != std::string::npos) {
    return ReadSlice(items[0], inventory);
  }

  Schedule schedule;
  for (const std::string& item : items) {
    ASSIGN_OR_RETURN(api::Device device, ReadDevice(item, resource, inventory));
    if (std::ranges::count(schedule.devices, device.name(), &api::Device::name) > 0) {
      return absl::InvalidArgumentError(fmt::format("{} names {} twice", key, device.name()));
    }
    schedule.devices.push_back(std::move(device));
  }
  if (resource.kind == Kind::kCore) {
    schedule.ids_per_device = static_cast<int>(inventory.hardware.board().ai_cores());
  } else if (resource.kind == Kind::kSoftShare) {
    RETURN_IF_ERROR(ReadQuotas(pod, schedule));
  }
  return schedule;
}

api::Device SlicedDevice(api::Family family, int chip, const api::Vnpu& vnpu) {
  api::Device device = RealDevice(DescribeVnpu(family, chip, vnpu).value());
  device.set_name(fmt::format("{}_{}", device.name(), vnpu.group_id()));
  return device;
}

}  // namespace npud::plugin
