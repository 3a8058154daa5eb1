#include "services/plugin/device_plugin/grant.h"

#include <algorithm>

#include "common/npu/soft_share_budget.h"
#include "services/plugin/device_plugin/id_map.h"
#include "services/plugin/inventory/schedule.h"

namespace npud::plugin {
namespace {

using Kind = OfferedDevice::Kind;

absl::Status CheckAvailable(const Request& request, const api::Holding& holding) {
  for (const api::Device& device : holding.devices()) {
    const Availability chip =
        Assess(*FindChip(request.inventory.hardware, device.chip()), request.holdings);
    if (!chip.takes_new_pods()) {
      return absl::FailedPreconditionError(
          fmt::format("{} is not available: {}", device.name(), chip.reason));
    }
  }
  return absl::OkStatus();
}

// Whether `other` keeps `device` from `wanted`. Slices and soft shares have a chip in common.
bool Clashes(const api::Holding& other, const api::Holding& wanted, const api::Device& device) {
  if (wanted.has_soft_share() && other.has_soft_share()) return false;
  return std::ranges::any_of(other.devices(), [&](const api::Device& held) {
    if (wanted.type() != kCoreType) return held.name() == device.name();
    const bool both_slices = wanted.has_slice() && (other.has_slice() || held.has_vnpu_id());
    return held.chip() == device.chip() && !both_slices;
  });
}

// False if one of `ids` gave `other` the device: kubelet would not offer an ID of a live pod.
bool StillHolds(const api::Holding& other, const Ids& ids, const api::Device& device) {
  const bool paired = other.devices_size() == other.kubelet_ids_size();
  for (int i = 0; i < other.kubelet_ids_size(); ++i) {
    if (std::ranges::count(ids, other.kubelet_ids(i)) == 0) continue;
    if (!paired || other.devices(i).name() == device.name()) return false;
  }
  return true;
}

absl::Status CheckUnheld(const Request& request, const Ids& ids, const api::Holding& wanted) {
  for (const api::Device& device : wanted.devices()) {
    SoftShareBudget budget(request.inventory.hardware.board());
    budget.Take(wanted.soft_share());
    for (const api::Holding& other : request.holdings.holdings()) {
      if (other.pod_uid() == wanted.pod_uid() || !Holds(other, device.chip()) ||
          !StillHolds(other, ids, device)) {
        continue;
      }
      budget.Take(other.soft_share());
      const bool full = budget.Exceeded();
      if (full || Clashes(other, wanted, device)) {
        return absl::AlreadyExistsError(
            fmt::format("{} {}held by {}", device.name(),
                        full ? "has too little quota left: it is " : "is ", DescribeHolder(other)));
      }
    }
  }
  return absl::OkStatus();
}

// One device for each ID. An ID keeps the device that it stands for, if that is one of the pod's.
void AssignOneToOne(const Request& request, const Schedule& schedule, api::Holding& holding) {
  std::vector<api::Device> unused = schedule.devices;
  for (const api::Holding& own : request.holdings.holdings()) {
    if (own.pod_uid() != holding.pod_uid() || own.type() != holding.type()) continue;
    for (int i = 0; i < own.devices_size(); ++i) {
      if (std::ranges::count(holding.kubelet_ids(), own.kubelet_ids(i)) > 0) continue;
      std::erase_if(unused,
                    [&](const api::Device& each) { return each.name() == own.devices(i).name(); });
    }
  }
  if (std::cmp_less(unused.size(), holding.kubelet_ids_size())) return;

  const IdMap map(request.resource, request.holdings);
  for (const std::string& id : holding.kubelet_ids()) {
    api::Device& device = *holding.add_devices();
    const auto kept = std::ranges::find(unused, map.DeviceOf(id).id, &api::Device::name);
    if (kept == unused.end()) continue;
    device = *kept;
    unused.erase(kept);
  }
  auto spare = unused.begin();
  for (api::Device& device : *holding.mutable_devices()) {
    if (device.name().empty()) device = *spare++;
  }
}

// Whole devices that no other running container of the pod has. One that an init container had
// comes with the slice or quota file that was made for it.
void AssignPooled(const Request& request, const Schedule& schedule, api::Holding& holding) {
  if (holding.kubelet_ids_size() % schedule.ids_per_device != 0) return;
  std::vector<api::Device> devices = schedule.devices;
  if (schedule.soft_share) *holding.mutable_soft_share() = *schedule.soft_share;
  if (!schedule.vnpu_template.empty()) {
    holding.mutable_slice()->set_chip(devices[0].chip());
    holding.mutable_slice()->set_template_name(schedule.vnpu_template);
  }
  for (const api::Holding& own : request.holdings.holdings()) {
    if (own.pod_uid() != holding.pod_uid() || own.type() != holding.type()) continue;
    if (!own.init() && own.container() != holding.container()) {
      std::erase_if(devices, [&](const api::Device& each) { return Holds(own, each.chip()); });
    } else if (own.has_slice()) {
      *holding.mutable_slice() = own.slice();
      devices = {own.devices(0)};
    } else if (own.has_soft_share()) {
      *holding.mutable_soft_share() = own.soft_share();
    }
  }
  const int count = holding.kubelet_ids_size() / schedule.ids_per_device;
  if (std::cmp_less(devices.size(), count)) return;
  holding.mutable_devices()->Assign(devices.begin(), devices.begin() + count);
}

bool TakesWholeNode(const Resource& resource, int size) {
  return !resource.pooled() && std::cmp_equal(size, resource.devices.size());
}

}  // namespace

absl::Status CheckIds(const absl::StatusOr<Request>& request, const Ids& ids) {
  RETURN_IF_ERROR(request.status());
  const Resource& resource = request->resource;
  std::vector<bool> seen(resource.devices.size());
  for (const std::string& id : ids) {
    const auto entry = resource.index.find(id);
    if (entry == resource.index.end()) {
      return absl::NotFoundError(fmt::format("this node has no device \"{:.60}\"", id));
    }
    if (seen[entry->second]) return absl::InvalidArgumentError(id + " is asked for twice");
    seen[entry->second] = true;
  }
  if (ids.empty()) return absl::InvalidArgumentError("no device is asked for");
  if (resource.kind == Kind::kVnpu && ids.size() > 1) {
    return absl::InvalidArgumentError("a container can have only one vNPU");
  }
  return absl::OkStatus();
}

bool FollowsSchedule(const Resource& resource, int size, const Settings& settings) {
  return settings.allocation.volcano && resource.kind != Kind::kVnpu &&
         !TakesWholeNode(resource, size);
}

absl::StatusOr<api::Holding> GrantAsAsked(const Request& request, const Ids& ids) {
  const IdMap map(request.resource, request.holdings);
  api::Holding holding = NewHolding(request.resource.type, ids);
  for (const std::string& id : ids) *holding.add_devices() = RealDevice(map.DeviceOf(id));
  RETURN_IF_ERROR(CheckAvailable(request, holding));
  return holding;
}

absl::StatusOr<api::Holding> GrantAsScheduled(const Request& request, const Ids& ids,
                                              const Admission& admission) {
  const int need = NeedOf(admission.pod, request.resource.type);
  api::Holding holding = NewHolding(request.resource.type, ids);
  if (TakesWholeNode(request.resource, need)) {
    ASSIGN_OR_RETURN(holding, GrantAsAsked(request, ids));
  }
  NameHolder(admission.pod, admission.container, holding);
  holding.set_pod_uid(admission.pod.uid());
  if (!holding.devices().empty()) return holding;

  ASSIGN_OR_RETURN(const Schedule schedule,
                   ReadSchedule(admission.pod, request.resource, request.inventory));
  const int scheduled = schedule.ids_per_device * static_cast<int>(schedule.devices.size());
  if (scheduled != need) {
    return absl::InvalidArgumentError(
        fmt::format("{}: it asks for {} of {}, but its annotation gives {}", kNoValidPod, need,
                    request.resource.type, scheduled));
  }
  holding.set_scheduled(true);
  (request.resource.pooled() ? AssignPooled : AssignOneToOne)(request, schedule, holding);
  if (holding.devices().empty()) {
    return absl::InvalidArgumentError(fmt::format(
        "container {} asks for {} of {}, which is no whole part of the pod's annotation",
        admission.container.name(), ids.size(), request.resource.type));
  }
  RETURN_IF_ERROR(CheckAvailable(request, holding));
  RETURN_IF_ERROR(CheckUnheld(request, ids, holding));
  return holding;
}

}  // namespace npud::plugin
