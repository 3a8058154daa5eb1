#include "e2e/simulator/dcmi_calls.h"

#include <string>
#include <utility>

#include "e2e/simulator/behaviour.h"
#include "e2e/simulator/library.h"

namespace npud::sim {
namespace {

using dcmi::kNotSupported;
using dcmi::kOk;

// Guarded by the node's lock.
List<Seen, 64> seen;
bool initialised = false;

Api ApiOf(const Node& node) { return node.family == Family::kA5 ? Api::kV2 : Api::kV1; }
bool Is910BOrLater(const Node& node) { return node.family >= Family::k910B; }

int Admit(SharedNode* shared, Api api) {
  if (!shared) return dcmi::kInternal;
  return shared->With([&](const Node& node) {
    if (ApiOf(node) != api) return kNotSupported;
    return initialised ? kOk : dcmi::kInternal;
  });
}

// The library answers these from the list that it made at init.
bool NeedsNoChip(std::string_view call) {
  return call == "get_device_logic_id" || call == "get_device_phyid_from_logicid";
}

bool WorksWhileDown(std::string_view call) {
  return NeedsNoChip(call) || call == "set_device_reset" || call == "get_device_boot_status" ||
         call == "get_device_outband_channel_state" || call == "pre_reset_soc" ||
         call == "rescan_soc" || call == "get_netdev_brother_device" ||
         call == "get_device_resource_info";
}

int GetVnpuInfo(const Node& node, Chip& chip, dcmi::InfoItem item, void* buffer, unsigned size) {
  if (node.family == Family::k310 || node.family == Family::k310B) return kNotSupported;
  if (item == dcmi::kAllVnpus && size == sizeof(dcmi::VnpuList)) {
    auto* list = static_cast<dcmi::VnpuList*>(buffer);
    *list = {.resources = {.ai_cores = static_cast<float>(node.ai_cores)}};
    for (const Vnpu& vnpu : chip.vnpus) list->ids[list->count++] = vnpu.id;
    return kOk;
  }
  // Only upstream's plugin asks for these two, and it makes no use of the figures.
  constexpr unsigned kFreeResources = 2;
  constexpr unsigned kOneVnpuWithUse = 5;
  if (item == kFreeResources) return kOk;
  if ((item != dcmi::kOneVnpu && item != kOneVnpuWithUse) || size != sizeof(dcmi::VnpuInfo))
    return dcmi::kBadParameter;
  auto* info = static_cast<dcmi::VnpuInfo*>(buffer);
  const Vnpu* vnpu = chip.vnpus.Find([&](const Vnpu& other) { return other.id == info->id; });
  if (!vnpu) return dcmi::kNoSuchDevice;
  info->template_name = ToText<16>(View(vnpu->template_name));
  info->resources = {.group = vnpu->group, .ai_cores = static_cast<float>(AiCoresOf(*vnpu))};
  return kOk;
}

}  // namespace

int Init(Api api) {
  SharedNode* shared = OwnNode();
  if (!shared) return dcmi::kInternal;
  if (const int result = SufferTroubles(*shared, "init", kEveryChip)) return result;
  return shared->With([&](const Node& node) {
    if (ApiOf(node) != api) return kNotSupported;
    if (node.system_on_chip &&
        !(IsRunning(shared->root(), "slogd") && IsRunning(shared->root(), "dmp_daemon"))) {
      return dcmi::kInternal;
    }
    if (std::exchange(initialised, true)) return kOk;
    for (const Chip& chip : node.chips) {
      if (chip.hidden) continue;
      seen.Add({chip.card, chip.device, chip.logic_id, chip.physical_id,
                !chip.dropped && !chip.booting});
    }
    return kOk;
  });
}

int OnNode(Api api, std::string_view call,
           const std::function<int(Node&, const List<Seen, 64>&)>& body) {
  SharedNode* shared = OwnNode();
  if (const int result = Admit(shared, api)) return result;
  if (const int result = SufferTroubles(*shared, call, kEveryChip)) return result;
  return shared->With([&](Node& node) { return body(node, seen); });
}

int OnChip(Address address, std::string_view call, const std::function<int(Node&, Chip&)>& body) {
  SharedNode* shared = OwnNode();
  if (const int result = Admit(shared, address.api)) return result;
  const Seen* named = seen.Find([&](const Seen& chip) {
    return chip.readable &&
           (address.card < 0 ? chip.logic_id == address.logic_id
                             : chip.card == address.card && chip.device == address.device);
  });
  if (!named) return dcmi::kBadDeviceId;
  const int id = named->physical_id;
  if (const int result = SufferTroubles(*shared, call, NeedsNoChip(call) ? kEveryChip : id)) {
    return result;
  }
  return shared->With([&](Node& node) {
    Chip& chip = *node.chips.Find([id](const Chip& other) { return other.physical_id == id; });
    if ((chip.dropped || chip.booting) && !WorksWhileDown(call)) return dcmi::kNotReady;
    return body(node, chip);
  });
}

int CopyText(std::string_view text, char* buffer, size_t size, size_t minimum) {
  if (size < minimum || size <= text.size()) return dcmi::kBadParameter;
  buffer[text.copy(buffer, size)] = '\0';
  return kOk;
}

int GetVersion(Api api, char* text, unsigned size) {
  return OnNode(api, "get_dcmi_version", [&](const Node& node, auto&) {
    return CopyText(View(node.driver_version), text, size, 16);
  });
}

int Subscribe(Api api, dcmi::EventCallback callback) {
  const int result = OnNode(api, "subscribe_fault_event", [&](const Node& node, auto&) {
    static bool subscribed = false;
    if (node.family == Family::k310) return kNotSupported;
    if (!callback) return dcmi::kBadParameter;
    return std::exchange(subscribed, true) ? dcmi::kOccupied : kOk;
  });
  if (result != kOk) return result;
  DeliverEvents(*OwnNode(), &Node::events, [callback](const ChipEvent& event) {
    static dcmi::Event buffer;  // reused, and spoilt once the callback returns
    buffer = {.code = event.fault.code,
              .logic_id = event.logic_id,
              .severity = event.fault.severity,
              .assertion = event.assertion};
    callback(&buffer);
    buffer.code = dcmi::kNone;
  });
  return kOk;
}

int GetPhysicalId(Address address, unsigned* id) {
  return OnChip(address, "get_device_phyid_from_logicid", [&](Node&, const Chip& chip) {
    *id = chip.physical_id;
    return kOk;
  });
}

int GetChipInfo(Address address, dcmi::ChipInfo* info) {
  return OnChip(address, "get_device_chip_info", [&](const Node& node, Chip&) {
    *info = {ToText<32>("Ascend"), ToText<32>(View(node.chip_name)), ToText<32>("V1"),
             static_cast<uint32_t>(node.ai_cores)};
    return kOk;
  });
}

int GetBoardInfo(Address address, dcmi::BoardInfo* info) {
  return OnChip(address, "get_device_board_info", [&](const Node& node, const Chip& chip) {
    *info = {.board_id = node.board, .slot_id = static_cast<uint32_t>(chip.card)};
    return kOk;
  });
}

int GetMainboard(Address address, unsigned* id) {
  return OnChip(address, "get_mainboard_id", [&](const Node& node, Chip&) {
    *id = node.mainboard;
    return Is910BOrLater(node) ? kOk : kNotSupported;
  });
}

int GetInfo(Address address, dcmi::InfoTopic topic, dcmi::InfoItem item, void* buffer,
            const unsigned* size) {
  return OnChip(address, "get_device_info", [&](const Node& node, Chip& chip) {
    if (topic == dcmi::kVnpuTopic) return GetVnpuInfo(node, chip, item, buffer, *size);
    if (topic != dcmi::kChipTopic || item != dcmi::kSuperPodItem || !node.in_super_pod) {
      return kNotSupported;
    }
    if (*size != sizeof(dcmi::SuperPodInfo)) return dcmi::kBadParameter;
    auto* info = static_cast<dcmi::SuperPodInfo*>(buffer);
    *info = node.super_pod;
    info->sdid += chip.physical_id;
    info->type |= 0xABCD00U;  // only the low byte is the type
    return kOk;
  });
}

int GetHealth(Address address, unsigned* health) {
  return OnChip(address, "get_device_health", [&](Node&, const Chip& chip) {
    *health = 0;
    for (const Fault& fault : chip.faults) *health = std::max<unsigned>(*health, fault.severity);
    return kOk;
  });
}

int GetFaultCodes(Address address, int* count, unsigned* codes, unsigned capacity) {
  return OnChip(address, "get_device_errorcode", [&](Node&, const Chip& chip) {
    if (capacity < chip.faults.size()) return dcmi::kBadParameter;
    *count = 0;
    for (const Fault& fault : chip.faults) codes[(*count)++] = fault.code;
    return kOk;
  });
}

int GetHbm(Address address, dcmi::HbmInfo* info) {
  return OnChip(address, "get_device_hbm_info", [&](const Node& node, Chip&) {
    *info = {.size_mb = static_cast<uint64_t>(node.hbm_mb), .temperature = 40};
    return node.hbm_mb > 0 ? kOk : kNotSupported;
  });
}

int GetUtilization(Address address, dcmi::Utilization kind, unsigned* percent) {
  return OnChip(address, "get_device_utilization_rate", [&](const Node& node, const Chip& chip) {
    *percent = kind == dcmi::kAiCoreUse ? chip.ai_core_use : chip.hbm_use;
    return kind == dcmi::kHbmUse && node.hbm_mb == 0 ? kNotSupported : kOk;
  });
}

int GetProcesses(Address address, dcmi::ProcessInfo* processes, int* count) {
  return OnChip(address, "get_device_resource_info", [&](Node&, const Chip& chip) {
    *count = 0;
    for (const int pid : chip.processes) processes[(*count)++] = {pid, 1U << 30U};
    return kOk;
  });
}

int GetDieId(Address address, dcmi::DieType type, dcmi::DieId* id) {
  return OnChip(address, "get_device_die", [&](const Node& node, const Chip& chip) {
    *id = {0x0A1B2C3D, 1, 2, 3, static_cast<uint32_t>(chip.physical_id)};
    return type == (node.family == Family::kA5 ? dcmi::kDdie : dcmi::kVdie) ? kOk : kNotSupported;
  });
}

int GetPcie(Address address, dcmi::PcieInfo* info) {
  return OnChip(address, "get_device_pcie_info", [&](const Node& node, const Chip& chip) {
    *info = {.vendor = 0x19E5, .bus = PciBusOf(chip)};
    return node.system_on_chip ? kNotSupported : kOk;
  });
}

int GetAffinity(Address address, char* text, int* length) {
  return OnChip(address, "get_affinity_cpu_info", [&](const Node& node, const Chip& chip) {
    if (node.family != Family::k910B || chip.numa_node < 0) return kNotSupported;
    const std::string cpus = CpusOf(chip.numa_node);
    *length = static_cast<int>(cpus.copy(text, cpus.size()));
    return kOk;
  });
}

int ResetChip(Address address, dcmi::ResetChannel channel) {
  const int result = OnChip(address, "set_device_reset",
                            [&](Node& node, Chip& chip) { return Reset(node, chip, channel); });
  if (result == kOk) OwnNode()->Change([](Node&) {});  // wakes the event thread
  return result;
}

int GetBootStatus(Address address, dcmi::BootStatus* status) {
  return OnChip(address, "get_device_boot_status", [&](Node&, const Chip& chip) {
    *status = chip.booting ? dcmi::kInBios : dcmi::kReady;
    return chip.dropped ? dcmi::kNotReady : kOk;
  });
}

}  // namespace npud::sim
