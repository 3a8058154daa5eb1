#include "services/plugin/device_plugin/id_map.h"

#include <algorithm>
#include <limits>

namespace npud::plugin {
namespace {

constexpr size_t kUnset = std::numeric_limits<size_t>::max();

// A held ID, and the real device that it was given.
struct HeldId {
  size_t position;
  const api::Device* real;
};

std::vector<HeldId> HeldIds(const Resource& resource, const api::Holdings& holdings) {
  std::vector<HeldId> held_ids;
  for (const api::Holding& holding : holdings.holdings()) {
    if (holding.type() != resource.type || holding.devices().empty()) continue;
    for (int i = 0; i < holding.kubelet_ids_size(); ++i) {
      const auto entry = resource.index.find(holding.kubelet_ids(i));
      if (entry == resource.index.end()) continue;
      const int real = i * holding.devices_size() / holding.kubelet_ids_size();
      held_ids.push_back({entry->second, &holding.devices(real)});
    }
  }
  return held_ids;
}

}  // namespace

IdMap::IdMap(const Resource& resource, const api::Holdings& holdings)
    : resource_(resource), target_(resource.devices.size(), kUnset), held_(target_.size()) {
  const size_t count = target_.size();
  std::vector<bool> taken(count);
  const auto pair = [&](size_t position, size_t device) {
    if (target_[position] != kUnset || taken[device]) return;
    target_[position] = device;
    taken[device] = true;
  };
  const auto satisfies = [&](size_t device, const HeldId& held) {
    return resource.StandsFor(resource.devices[device], *held.real);
  };

  const std::vector<HeldId> held_ids = HeldIds(resource, holdings);
  for (const HeldId& held : held_ids) {
    held_[held.position] = true;
    if (satisfies(held.position, held)) pair(held.position, held.position);
  }
  for (const HeldId& held : held_ids) {
    if (target_[held.position] != kUnset) continue;
    const auto on_chip =
        std::ranges::equal_range(resource.devices, held.real->chip(), {}, &OfferedDevice::chip);
    for (const OfferedDevice& offered : on_chip) {
      const size_t device = &offered - resource.devices.data();
      if (satisfies(device, held)) pair(held.position, device);
    }
  }
  for (size_t position = 0; position < count; ++position) pair(position, position);
  for (size_t position = 0, spare = 0; position < count; ++position) {
    while (target_[position] == kUnset) pair(position, spare++);
  }
}

std::map<int, Availability> AssessChips(const api::Hardware& hardware,
                                        const api::Holdings& holdings) {
  std::map<int, Availability> chips;
  for (const api::Chip& chip : hardware.chips()) chips[chip.physical_id()] = Assess(chip, holdings);
  return chips;
}

v1beta1::DeviceList ListForKubelet(const Resource& resource, const api::Hardware& hardware,
                                   const api::Holdings& holdings, v1beta1::DeviceList list) {
  const IdMap map(resource, holdings);
  const std::map<int, Availability> chips = AssessChips(hardware, holdings);
  if (std::cmp_not_equal(list.devices_size(), resource.devices.size())) {
    list.Clear();
    while (std::cmp_less(list.devices_size(), resource.devices.size())) list.add_devices();
  }
  for (size_t position = 0; position < resource.devices.size(); ++position) {
    const api::Chip& chip = *FindChip(hardware, map.DeviceAt(position).chip);
    const Availability& availability = chips.at(chip.physical_id());
    const bool healthy = map.HeldAt(position) ? availability.state != Availability::State::kFaulty
                                              : availability.takes_new_pods();
    v1beta1::Device& device = *list.mutable_devices(static_cast<int>(position));
    device.set_id(resource.devices[position].id);
    device.set_health(healthy ? "Healthy" : "Unhealthy");
    if (chip.has_numa_node()) {
      device.mutable_topology()->clear_nodes();
      device.mutable_topology()->add_nodes()->set_id(chip.numa_node());
    } else {
      device.clear_topology();
    }
  }
  return list;
}

}  // namespace npud::plugin
