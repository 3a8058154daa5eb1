#include "services/plugin/inventory/inventory.h"

#include <algorithm>

#include "common/base/proto.h"

namespace npud::plugin {
namespace {

std::string WithoutHealth(const api::Hardware& hardware) {
  std::string bytes = SerializeInOrder(hardware.board());
  for (api::Chip chip : hardware.chips()) {
    chip.clear_faults();
    chip.clear_level();
    chip.clear_network_level();
    chip.clear_escalations();
    chip.clear_reset_help();
    chip.clear_process_ids();
    bytes += SerializeInOrder(chip);
  }
  return bytes;
}

}  // namespace

const OfferedDevice* Resource::Find(const std::string& id) const {
  const auto entry = index.find(id);
  return entry == index.end() ? nullptr : &devices[entry->second];
}

absl::StatusOr<Inventory> Inventory::Of(api::Hardware hardware, const Settings& settings) {
  ASSIGN_OR_RETURN(std::vector<OfferedDevice> devices, ListDevices(hardware, settings));
  Inventory inventory{std::move(hardware)};
  for (OfferedDevice& device : devices) {
    Resource& resource = inventory.resources[device.type];
    resource.type = device.type;
    resource.kind = device.kind;
    resource.index[device.id] = resource.devices.size();
    resource.devices.push_back(std::move(device));
  }
  return inventory;
}

const Resource* Inventory::Find(const std::string& type) const {
  const auto entry = resources.find(type);
  return entry == resources.end() ? nullptr : &entry->second;
}

bool Inventory::UpdateHealth(const api::Hardware& newer) {
  if (WithoutHealth(newer) != WithoutHealth(hardware)) return false;
  hardware = newer;
  return true;
}

bool Inventory::SameDevices(const Inventory& other) const {
  return std::ranges::equal(resources, other.resources, [](const auto& a, const auto& b) {
    return std::ranges::equal(a.second.devices, b.second.devices, {}, &OfferedDevice::id,
                              &OfferedDevice::id);
  });
}

api::Holding NewHolding(const std::string& type, const Ids& kubelet_ids) {
  api::Holding holding;
  holding.set_type(type);
  holding.mutable_kubelet_ids()->Assign(kubelet_ids.begin(), kubelet_ids.end());
  return holding;
}

api::Device RealDevice(const OfferedDevice& device) {
  api::Device real;
  real.set_name(device.id);
  real.set_chip(device.chip);
  if (device.vnpu_id) real.set_vnpu_id(*device.vnpu_id);
  return real;
}

api::Device WholeChip(api::Family family, int chip) {
  api::Device real;
  real.set_name(ChipName(family, chip));
  real.set_chip(chip);
  return real;
}

}  // namespace npud::plugin
