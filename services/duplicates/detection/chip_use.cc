#include "services/duplicates/detection/chip_use.h"

#include <algorithm>

#include "common/base/text.h"

namespace npud::duplicates {
namespace {

using Devices = std::vector<HostDevice>;

void AddNumbers(int first, int last, const Devices& devices, ChipAccess& access) {
  for (const HostDevice& device : devices) {
    if (device.number >= first && device.number <= last) access.uses.insert(device.use);
  }
}

// "3", "0-3", "all", or a name, whose first number counts: "npu-1", "Ascend310P-2c-100-0".
void AddItem(const std::string& item, const Devices& devices, ChipAccess& access) {
  constexpr int kLastChip = 99;  // vNPUs are numbered from 100.
  std::vector<std::optional<int16_t>> parts;
  for (const std::string& part : SplitList(item, '-')) parts.push_back(ParseInteger<int16_t>(part));
  const auto number = std::ranges::find_if(parts, &std::optional<int16_t>::has_value);
  if (item == "all") {
    AddNumbers(0, kLastChip, devices, access);
  } else if (number == parts.end() || item.starts_with('-')) {
    return;
  } else if (number != parts.begin()) {
    AddNumbers(**number, **number, devices, access);
  } else if (parts.size() <= 2 && parts.back()) {
    AddNumbers(*parts.front(), *parts.back(), devices, access);
  }
}

void AddNode(const Container::DeviceNode& node, const Devices& devices, ChipAccess& access) {
  // A node can be given any name, so its number decides wherever the host's nodes can be seen.
  if (node.id && std::ranges::count(devices, node.id, &HostDevice::id) > 0) return;
  const std::string_view name = node.name;
  const std::string_view stem = name.starts_with('v') ? "vdavinci" : "davinci";
  if (const std::optional<int> number = ParseInteger<int>(name.substr(stem.size()))) {
    AddNumbers(*number, *number, devices, access);
  }
}

// A container's cgroup is named "ID", "PREFIX-ID.scope" or "SLICE:PREFIX:ID".
bool IsCgroupOf(const std::string& id, std::string_view cgroups) {
  for (size_t at = cgroups.find(id, 1); at != std::string_view::npos;
       at = cgroups.find(id, at + 1)) {
    const std::string_view after = cgroups.substr(at + id.size(), 1);
    if (std::string_view("/-:").find(cgroups[at - 1]) != std::string_view::npos &&
        after.find_first_not_of("/.\n") == std::string_view::npos) {
      return true;
    }
  }
  return false;
}

}  // namespace

ChipAccess AccessOf(const Container& container, const Devices& devices,
                    bool pods_have_ascend_runtime) {
  ChipAccess access{.every_chip = container.Allows({})};
  const auto runs = [&](const std::string& cgroups) {
    return IsCgroupOf(container.identity.id(), cgroups);
  };
  for (const HostDevice& device : devices) {
    const bool allowed = device.id && container.Allows(*device.id);
    const bool by_wildcard = allowed && container.Allows({device.id->major_number});
    access.every_chip |= by_wildcard;
    if ((allowed && !by_wildcard) ||
        (access.every_chip && std::ranges::any_of(device.process_cgroups, runs))) {
      access.uses.insert(device.use);
    }
  }
  for (const Container::DeviceNode& node : container.nodes) AddNode(node, devices, access);
  for (const std::string& name : container.cdi_devices) AddItem(name, devices, access);
  if (container.ascend_runtime || (pods_have_ascend_runtime && container.in_pod())) {
    for (const std::string& item : SplitList(container.visible_devices)) {
      AddItem(item, devices, access);
    }
  }
  return access;
}

}  // namespace npud::duplicates
