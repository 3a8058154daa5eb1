#include "services/plugin/ledger/recover_holdings.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/npu/availability.h"
#include "services/plugin/inventory/schedule.h"

namespace npud::plugin {
namespace {

using Devices = std::vector<api::Device>;

Ids Sorted(Ids ids) {
  std::ranges::sort(ids);
  return ids;
}

Ids ListedIds(const Listing& listing, const api::Holding& holding) {
  Ids ids;
  for (const api::Holding& grant : listing.grants) {
    if (grant.type() == holding.type() && FullName(grant) == FullName(holding)) {
      ids.insert(ids.end(), grant.kubelet_ids().begin(), grant.kubelet_ids().end());
    }
  }
  return Sorted(std::move(ids));
}

// IDs that name one of the devices keep it; the others are paired in order.
void Pair(const Ids& pod_ids, const Devices& devices, api::Holding& holding) {
  Ids displaced;
  std::ranges::copy_if(pod_ids, std::back_inserter(displaced), [&](const std::string& id) {
    return std::ranges::count(devices, id, &api::Device::name) == 0;
  });
  Devices spare;
  std::ranges::copy_if(devices, std::back_inserter(spare), [&](const api::Device& device) {
    return !std::ranges::binary_search(pod_ids, device.name());
  });
  for (const std::string& id : holding.kubelet_ids()) {
    const auto own = std::ranges::find(devices, id, &api::Device::name);
    *holding.add_devices() = own != devices.end()
                                 ? *own
                                 : spare.at(std::ranges::find(displaced, id) - displaced.begin());
  }
}

// What AscendReal names, if it is whole and names nothing twice.
Devices RecordedDevices(const api::Pod& pod, const Resource& resource) {
  const Ids names = Sorted(SplitList(AnnotationOf(pod, kRealDevicesAnnotation)));
  if (std::ranges::adjacent_find(names) != names.end()) return {};
  Devices devices;
  for (const std::string& name : names) {
    const OfferedDevice* device = resource.Find(name);
    if (!device) return {};
    devices.push_back(RealDevice(*device));
  }
  return devices;
}

void RecoverPooled(const api::Pod& pod, const Schedule& schedule, bool recorded,
                   const Inventory& inventory, api::Holding& holding) {
  holding.mutable_devices()->Assign(schedule.devices.begin(), schedule.devices.end());
  if (schedule.soft_share) *holding.mutable_soft_share() = *schedule.soft_share;
  if (schedule.vnpu_template.empty() || !recorded) return;
  const int chip = schedule.devices[0].chip();
  for (const api::Vnpu& vnpu : FindChip(inventory.hardware, chip)->vnpus()) {
    if (vnpu.template_name() != schedule.vnpu_template) continue;
    const api::Device device = SlicedDevice(inventory.family(), chip, vnpu);
    if (device.name() != AnnotationOf(pod, kRealDevicesAnnotation)) continue;
    *holding.mutable_devices(0) = device;
    holding.mutable_slice()->set_chip(chip);
    holding.mutable_slice()->set_template_name(vnpu.template_name());
    holding.mutable_slice()->set_id(vnpu.id());
  }
}

void RecoverFromIds(const Resource& resource, api::Family family, api::Holding& holding) {
  const Ids ids(holding.kubelet_ids().begin(), holding.kubelet_ids().end());
  holding.clear_kubelet_ids();
  for (const std::string& id : ids) {
    const OfferedDevice* device = resource.Find(id);
    if (!device) continue;  // a chip that has not appeared yet: recovered once it has
    holding.add_kubelet_ids(id);
    if (!resource.pooled()) {
      *holding.add_devices() = RealDevice(*device);
    } else if (!Holds(holding, device->chip)) {
      *holding.add_devices() = WholeChip(family, device->chip);
    }
  }
}

}  // namespace

void InferDevices(const api::Pod* pod, const Listing& listing, const Inventory& inventory,
                  const Settings& settings, api::Holding& holding) {
  const Resource& resource = *inventory.Find(holding.type());
  holding.clear_devices();
  if (pod) {
    const Ids listed = ListedIds(listing, holding);
    const Ids noted = Sorted(SplitList(AnnotationOf(*pod, kKubeletIdsAnnotation)));
    const bool recorded = std::ranges::includes(noted, listed);
    const Devices real = RecordedDevices(*pod, resource);
    const absl::StatusOr<Schedule> schedule = ReadSchedule(*pod, resource, inventory);
    const bool served =
        pod->admitted() || AnnotationOf(*pod, kPredicateTimeAnnotation) == kServedMarker;
    holding.set_scheduled(settings.allocation.volcano && schedule.ok());

    if (resource.pooled()) {
      if (schedule.ok()) RecoverPooled(*pod, *schedule, recorded, inventory, holding);
    } else if (recorded && real.size() == noted.size()) {
      Pair(noted, real, holding);
    } else if (served && holding.scheduled() && schedule->devices.size() >= listed.size()) {
      Pair(listed, schedule->devices, holding);
    }
  }
  if (holding.devices().empty()) RecoverFromIds(resource, inventory.family(), holding);
}

}  // namespace npud::plugin
