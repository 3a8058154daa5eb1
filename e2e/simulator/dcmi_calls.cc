#include "e2e/simulator/dcmi_calls.h"

#include <arpa/inet.h>

#include <string>
#include <utility>

#include "e2e/simulator/behaviour.h"
#include "e2e/simulator/library.h"

namespace npud::sim {
namespace {

using dcmi::kBadParameter;
using dcmi::kNotSupported;
using dcmi::kOk;

constexpr unsigned kCriticalHealth = 3;

Gate OnlyIf(bool (*supported)(const Node&)) {
  return {[=](const Call& call) { return supported(call.node) ? kOk : kNotSupported; }};
}

int CopyText(std::string_view text, char* buffer, size_t size) {
  if (size <= text.size()) return kBadParameter;
  buffer[text.copy(buffer, size)] = '\0';
  return kOk;
}

// An A5 adds what its MCU knows to its health and its codes.
int AskA5Mcu(Call& call, const Chip& chip) {
  return call.node.family == Family::kA5 ? call.AskMcu(chip) : kOk;
}

// The way to it leads through the card's first chip.
int AskCardMcu(Call& call, const Chip& chip) {
  if (call.AskKernel(chip) != kOk || chip.booting) return call.AskChip(chip);
  const Seen* first = call.session.listed.Find(
      [&](const Seen& seen) { return ChipOf(call.node, seen.physical_id).card == chip.card; });
  return call.AskMcu(ChipOf(call.node, first->physical_id));
}

int GetSuperPod(const Call& call, const Chip& chip, void* buffer, unsigned size) {
  if (size < sizeof(dcmi::SuperPodInfo)) return kBadParameter;
  if (const int failure = call.AskKernel(chip, kOk)) return failure;
  if (!call.node.in_super_pod) return kNotSupported;
  auto* info = static_cast<dcmi::SuperPodInfo*>(buffer);
  *info = call.node.super_pod;
  info->sdid += chip.physical_id;
  info->type |= 0xABCD00U;  // only the low byte is the type
  return kOk;
}

int MaySubscribe(Call& call, Api api, dcmi::EventCallback callback) {
  const Session& session = call.session;
  if (api == Api::kV2 && !call.Speaks(api)) return kNotSupported;
  if (session.in_container && session.unprivileged) return dcmi::kNotPermitted;
  if (!callback) return kBadParameter;
  if (call.node.family == Family::k310 || !call.Speaks(api)) return kNotSupported;
  if (api == Api::kV1 || session.listed.empty()) return kOk;
  // Version 2 first asks for the first chip's die ID.
  const Seen& first = *std::ranges::min_element(session.listed, {}, &Seen::logic_id);
  return call.AskChip(ChipOf(call.node, first.physical_id));
}

}  // namespace

int GetVersion(Api api, char* text, unsigned size) {
  if (size < 16) return kBadParameter;
  return OnNode(api, "get_dcmi_version", [&](Call&) { return CopyText(OwnVersion(), text, size); });
}

int Subscribe(Api api, dcmi::EventCallback callback) {
  int known_chips = 0;
  const int result = OnNode("subscribe_fault_event", [&](Call& call) {
    if (const int refusal = MaySubscribe(call, api, callback)) return refusal;
    for (const Seen& seen : call.session.known)
      known_chips = std::max(known_chips, seen.logic_id + 1);
    // A refusal by the kernel leaves the flag set too.
    if (std::exchange(call.session.subscribed, true)) return dcmi::kOccupied;
    return call.node.subscribers_full ? dcmi::kOccupied : kOk;
  });
  if (result != kOk) return result;
  DeliverEvents(*OwnNode(), &Node::events, [callback, known_chips](const ChipEvent& event) {
    if (std::cmp_greater_equal(event.logic_id, known_chips)) return;  // it came after init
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

int ConvertId(Api api, int Seen::* from, unsigned id, int Seen::* to, unsigned* converted) {
  const bool from_logic = from == &Seen::logic_id;
  const char* name = from_logic ? "get_device_phyid_from_logicid" : "get_device_logicid_from_phyid";
  return OnNode(api, name, [&](const Call& call) {
    const Seen* seen = std::ranges::find(call.session.known, static_cast<int>(id), from);
    if (seen == call.session.known.end()) return kBadParameter;
    *converted = seen->*to;
    return kOk;
  });
}

int GetChipInfo(Address address, dcmi::ChipInfoV2* info) {
  return OnChip(address, "get_device_chip_info", [&](const Call& call, const Chip& chip) {
    const Node& node = call.node;
    if (call.AskKernel(chip) != kOk || chip.booting) return kBadParameter;
    info->base.type = ToText<32>("Ascend");
    info->base.name = ToText<32>(View(node.chip_name));
    info->base.version = ToText<32>("V1");
    if (node.family != Family::k310) info->base.ai_cores = node.ai_cores;
    info->npu_name = ToText<32>(View(node.family >= Family::kA3 ? node.model : node.chip_name));
    return kOk;
  });
}

int GetBoardInfo(Address address, dcmi::BoardInfo* info) {
  return OnChip(address, "get_device_board_info", [&](Call& call, const Chip& chip) {
    const bool host_has_copy = call.AskKernel(chip) == kOk && !chip.booting;
    if (const int failure = host_has_copy ? kOk : call.AskChip(chip)) return failure;
    const int slot = call.node.family == Family::kA5 ? chip.physical_id : chip.card;
    *info = {.board_id = chip.board, .slot_id = static_cast<uint32_t>(slot)};
    return kOk;
  });
}

int GetMainboard(Address address, unsigned* id) {
  const auto get = [&](const Call& call, const Chip& chip) {
    if (const int failure = call.AskKernel(chip, kOk)) return failure;
    *id = call.node.mainboard;
    return kOk;
  };
  return OnChip(address, "get_mainboard_id", get,
                OnlyIf([](const Node& node) { return node.family >= Family::k910B; }));
}

int GetProduct(Address address, char* text, int size) {
  if (size < 32) return kBadParameter;
  return OnChip(address, "get_product_type", [&](Call& call, const Chip& chip) {
    const Node& node = call.node;
    if (node.family >= Family::k910) return kNotSupported;
    if (node.family == Family::k310B && !IsSocBoard(node)) return dcmi::kInternal;
    const bool from_mcu = node.family == Family::k310P && IsCardBoard(node);
    if (from_mcu && AskCardMcu(call, chip) != kOk) return dcmi::kInternal;
    return CopyText(View(chip.product), text, size);
  });
}

int GetInfo(Address address, dcmi::InfoTopic topic, dcmi::InfoItem item, void* buffer,
            const unsigned* size) {
  const auto get = [&](Call& call, Chip& chip) {
    if (!call.Speaks(address.api)) return kNotSupported;
    if (topic == dcmi::kVnpuTopic) return GetVnpuInfo(call, chip, item, buffer, *size);
    if (topic != dcmi::kChipTopic || item != dcmi::kSuperPodItem) return kNotSupported;
    return GetSuperPod(call, chip, buffer, *size);
  };
  return OnChip(address, "get_device_info", get, {.any_version = address.api == Api::kV2});
}

int GetDieId(Address address, dcmi::DieType type, dcmi::DieId* id) {
  if (type > dcmi::kDdie && address.api == Api::kV2) return kBadParameter;
  return OnChip(address, "get_device_die", [&](Call& call, const Chip& chip) {
    if (type > dcmi::kDdie) return kBadParameter;
    if (type == dcmi::kNdie && call.node.family >= Family::k910B) return kNotSupported;
    if (type == dcmi::kVdie && call.node.family == Family::kA5) return kNotSupported;
    if (const int failure = call.AskChip(chip)) return failure;
    *id = DieIdOf(chip);
    return kOk;
  });
}

int GetPcie(Address address, dcmi::PcieInfo* info) {
  return OnChip(address, "get_device_pcie_info", [&](const Call& call, const Chip& chip) {
    if (IsSocBoard(call.node) || HasUnifiedBus(call.node)) return kNotSupported;
    if (const int failure = call.AskKernel(chip)) return failure;
    const auto [bus, device] = PciAddressOf(call.node, chip);
    *info = {.vendor = 0x19E5, .bus = bus, .device = device};
    return kOk;
  });
}

int GetAffinity(Address address, char* text, int* length) {
  const auto get = [&](const Call& call, const Chip& chip) {
    const int if_dropped = HasUnifiedBus(call.node) ? kOk : kBadParameter;
    if (const int failure = call.AskKernel(chip, if_dropped)) return failure;
    const std::string cpus = CpusOf(std::max(chip.numa_node, 0));
    *length = static_cast<int>(cpus.size());
    return CopyText(cpus, text, cpus.size() + 1);
  };
  return OnChip(address, "get_affinity_cpu_info", get, OnlyIf([](const Node& node) {
                  if (node.family == Family::kA5) return node.mainboard != 3 && node.mainboard != 5;
                  return node.family == Family::k910B || node.mainboard == 0x15;
                }));
}

int GetIp(Address address, dcmi::PortType type, int port, dcmi::IpAddress* ip) {
  const auto get = [&](Call& call, const Chip& chip) {
    if (const int failure = call.AskChip(chip)) return failure;
    if (type != dcmi::kRocePort || port != 0) return kBadParameter;
    const int set = inet_pton(ip->type == dcmi::kIpv6 ? AF_INET6 : AF_INET,
                              std::string(View(chip.ip)).c_str(), ip->bytes.data());
    return set == 1 ? kOk : dcmi::kNotConfigured;
  };
  return OnChip(address, "get_device_ip", get, OnlyIf([](const Node& node) {
                  return node.family != Family::k310B && !IsAtlas300IA2(node);
                }));
}

int GetHealth(Address address, unsigned* health) {
  return OnChip(address, "get_device_health", [&](Call& call, const Chip& chip) {
    *health = dcmi::kNone;
    if (const int failure = call.AskKernel(chip, kOk)) return failure;
    if (!chip.absent) {
      if (chip.dropped || chip.booting) return dcmi::kNotReady;
      *health = chip.dead ? kCriticalHealth : 0;
      for (const Fault& fault : chip.faults) *health = std::max<unsigned>(*health, fault.severity);
    }
    return AskA5Mcu(call, chip);
  });
}

int GetFaultCodes(Address address, int* count, unsigned* codes, unsigned capacity) {
  if (capacity == 0) return kBadParameter;
  const auto get = [&](Call& call, const Chip& chip) {
    if (call.AskKernel(chip) != kOk || chip.booting || AskA5Mcu(call, chip) != kOk)
      return dcmi::kInternal;
    if (capacity < chip.faults.size()) return kBadParameter;
    *count = 0;
    for (const Fault& fault : chip.faults) codes[(*count)++] = fault.code;
    return kOk;
  };
  return OnChip(address, "get_device_errorcode", get, {[&](const Call& call) {
                  return address.api == Api::kV1 && !call.session.initialised ? dcmi::kInternal
                                                                              : kOk;
                }});
}

int GetHbm(Address address, dcmi::HbmInfo* info) {
  return OnChip(address, "get_device_hbm_info", [&](Call& call, const Chip& chip) {
    if (const int failure = call.AskChip(chip)) {
      return address.api == Api::kV1 ? failure : dcmi::kInternal;
    }
    if (call.node.hbm_mb == 0) return kNotSupported;
    *info = {.size_mb = static_cast<uint64_t>(call.node.hbm_mb), .temperature = 40};
    return kOk;
  });
}

int GetUtilization(Address address, dcmi::Utilization kind, unsigned* percent) {
  return OnChip(address, "get_device_utilization_rate", [&](Call& call, const Chip& chip) {
    if (const int failure = call.AskChip(chip)) return failure;
    *percent = kind == dcmi::kAiCoreUse ? chip.ai_core_use : chip.hbm_use;
    return kind == dcmi::kHbmUse && call.node.hbm_mb == 0 ? kNotSupported : kOk;
  });
}

int GetProcesses(Address address, dcmi::ProcessInfo* processes, int* count) {
  return OnChip(address, "get_device_resource_info", [&](const Call& call, const Chip& chip) {
    if (IsSocBoard(call.node)) return kNotSupported;
    if (const int failure = call.AskKernel(chip)) return failure;
    *count = 0;
    for (const int pid : chip.processes) processes[(*count)++] = {pid, 1U << 30U};
    return kOk;
  });
}

int GetBootStatus(Address address, dcmi::BootStatus* status) {
  return OnChip(address, "get_device_boot_status", [&](const Call& call, const Chip& chip) {
    *status = dcmi::kNotStarted;
    if (const int failure = call.AskKernel(chip, dcmi::kNoSuchDevice)) return failure;
    if (!chip.booting) *status = dcmi::kReady;
    return kOk;
  });
}

}  // namespace npud::sim
