#include "services/monitor/probes/dpus.h"

#include <algorithm>
#include <map>

#include "common/base/json_keys.h"
#include "services/monitor/policy/policy.h"

namespace npud::monitor {
namespace {

using Interface = api::Dpus::Interface;

Path DeviceFolder(const Path& sys, const std::string& name) {
  return sys / "class/net" / name / "device";
}

// An empty list allows everything.
bool Allows(const Json& selectors, std::string_view key, std::string_view value) {
  const JsonArray& list = ItemsAt(MemberIgnoringCase(selectors, key));
  return list.empty() || std::ranges::any_of(list, [&](const Json& item) {
           // sysfs writes an ID as "0x19e5", and lspci without the prefix.
           const bool same_id =
               value.starts_with("0x") && ParseCode(TextAt(item)) == ParseCode(value);
           return same_id || EqualsIgnoringCase(Trim(TextAt(item)), value);
         });
}

// Such as "pci0000:80". Empty for a device that is not on PCI.
std::string RootComplexOf(const Path& device) {
  std::error_code ignored;
  std::string previous;
  for (const Path& part : std::filesystem::canonical(device, ignored)) {
    if (previous == "devices" && part.string().starts_with("pci")) return part.string();
    previous = part.string();
  }
  return "";
}

// Each half of a node's eight chips has the DPUs in two fixed slots.
void PairBySlot(const Path& sys, const std::vector<api::Chip>& chips, api::Dpus& dpus) {
  for (Interface& dpu : *dpus.mutable_interfaces()) {
    const std::string slot = ReadLine(DeviceFolder(sys, dpu.name()) / "slot_id");
    for (const api::Chip& chip : chips) {
      const bool lower_half = chip.physical_id() % 8 < 4;
      if (lower_half ? slot == "1" || slot == "9" : slot == "2" || slot == "10") {
        dpu.add_chips(chip.physical_id());
      }
    }
  }
}

// Under one root complex the first chip takes the first DPU, and the others the second.
void PairByRootComplex(const Path& sys, const std::vector<api::Chip>& chips, api::Dpus& dpus) {
  std::map<std::string, std::vector<Interface*>> by_root;
  for (Interface& dpu : *dpus.mutable_interfaces()) {
    by_root[RootComplexOf(DeviceFolder(sys, dpu.name()))].push_back(&dpu);
  }
  by_root.erase("");
  for (const api::Chip& chip : chips) {
    const auto near = by_root.find(RootComplexOf(sys / "bus/pci/devices" / chip.pci_address()));
    if (near == by_root.end()) continue;
    const bool first = near->second.size() == 1 || near->second[0]->chips().empty();
    near->second[first ? 0 : 1]->add_chips(chip.physical_id());
  }
}

}  // namespace

absl::StatusOr<api::Dpus> FindDpus(const Path& sys, std::string_view config,
                                   const std::vector<api::Chip>& chips) {
  ASSIGN_OR_RETURN(const Json file, ParseJson(config));
  const JsonArray& entries = ItemsAt(MemberIgnoringCase(file, "configList"));
  if (entries.empty()) return absl::InvalidArgumentError("configList is empty");
  const std::string bus = TextAt(MemberIgnoringCase(entries[0], "busType"));
  const bool ub = EqualsIgnoringCase(Trim(bus), "ub");
  if (!ub && !EqualsIgnoringCase(Trim(bus), "pcie")) {
    return absl::InvalidArgumentError("busType must be ub or pcie");
  }
  const Json& selectors = MemberIgnoringCase(entries[0], "selectors");
  for (const char* key : {"vendor", "deviceIds", "devices"}) {
    if (const Json& list = MemberIgnoringCase(selectors, key);
        !list.is_null() && !list.is_array()) {
      return absl::InvalidArgumentError(std::string(key) + " must be a list");
    }
  }
  if (Allows(selectors, "vendor", "") && Allows(selectors, "deviceIds", "")) {
    return absl::InvalidArgumentError("the selectors need a vendor or deviceIds");
  }

  api::Dpus dpus;
  dpus.set_bus_type(ub ? "ub" : "pcie");
  for (const std::string& name : NamesIn(sys / "class/net")) {
    Interface dpu;
    dpu.set_name(name);
    dpu.set_vendor_id(ReadLine(DeviceFolder(sys, name) / "vendor"));
    dpu.set_device_id(ReadLine(DeviceFolder(sys, name) / "device"));
    if (Allows(selectors, "vendor", dpu.vendor_id()) && Allows(selectors, "devices", name) &&
        Allows(selectors, "deviceIds", dpu.device_id())) {
      *dpus.add_interfaces() = std::move(dpu);
    }
  }
  (ub ? PairBySlot : PairByRootComplex)(sys, chips, dpus);
  auto& interfaces = *dpus.mutable_interfaces();
  const auto unused =
      std::ranges::remove_if(interfaces, [](auto& dpu) { return dpu.chips().empty(); });
  interfaces.erase(unused.begin(), unused.end());
  if (interfaces.empty()) return absl::NotFoundError("no interface matches and belongs to a chip");
  return dpus;
}

void ReadDpuStates(const Path& sys, api::Dpus& dpus) {
  for (Interface& dpu : *dpus.mutable_interfaces()) {
    const std::string state = ReadLine(sys / "class/net" / dpu.name() / "operstate");
    dpu.set_state(state.empty() ? "down" : state);
  }
}

}  // namespace npud::monitor
