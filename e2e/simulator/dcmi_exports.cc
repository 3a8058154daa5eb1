// The symbols of the simulated libdcmi.so.
#include <arpa/inet.h>

#include <set>
#include <string>

#include "e2e/simulator/behaviour.h"
#include "e2e/simulator/dcmi_calls.h"
#include "e2e/simulator/library.h"

namespace npud::dcmi {
namespace {

using namespace sim;

Address V1(int card, int device) { return {Api::kV1, card, device}; }
Address V2(int chip) { return {.api = Api::kV2, .logic_id = chip}; }

int OnA3(int card, int device, std::string_view call,
         const std::function<void(Node&, Chip&)>& body = nullptr) {
  return OnChip(V1(card, device), call, [&](Node& node, Chip& chip) {
    if (node.family != Family::kA3) return kNotSupported;
    if (body) body(node, chip);
    return kOk;
  });
}

}  // namespace

extern "C" {

int dcmi_init() { return Init(Api::kV1); }
int dcmiv2_init() { return Init(Api::kV2); }

int dcmi_get_card_list(int* count, int* cards, int capacity) {
  return OnNode(Api::kV1, "get_card_list", [&](Node&, const auto& seen) {
    std::set<int> listed;
    *count = 0;
    for (const Seen& chip : seen) {
      if (!listed.insert(chip.card).second) continue;
      if (*count == capacity) return kBadParameter;
      cards[(*count)++] = chip.readable ? chip.card : -1;
    }
    return kOk;
  });
}

int dcmiv2_get_device_list(int* logic_ids, int* count, int capacity) {
  return OnNode(Api::kV2, "get_card_list", [&](Node&, const auto& seen) {
    std::set<int> ascending;
    for (const Seen& chip : seen) {
      if (chip.readable) ascending.insert(chip.logic_id);
    }
    *count = static_cast<int>(ascending.size());
    if (*count > capacity) return kBadParameter;
    std::ranges::copy(ascending, logic_ids);
    return kOk;
  });
}

int dcmiv2_get_all_device_count(int* count) {
  return OnNode(Api::kV2, "get_all_device_count", [&](const Node& node, auto&) {
    *count = static_cast<int>(node.chips.size());
    return kOk;
  });
}

int dcmi_get_device_num_in_card(int card, int* count) {
  return OnNode(Api::kV1, "get_device_num_in_card", [&](Node&, const auto& seen) {
    *count = 0;
    for (const Seen& chip : seen) {
      if (chip.card == card) *count = std::max(*count, chip.device + 1);
    }
    return *count > 0 ? kOk : kBadDeviceId;
  });
}

int dcmi_get_device_logic_id(int* logic_id, int card, int device) {
  return OnChip(V1(card, device), "get_device_logic_id", [&](Node&, const Chip& chip) {
    *logic_id = chip.logic_id;
    return kOk;
  });
}

int dcmi_get_device_phyid_from_logicid(unsigned logic_id, unsigned* physical_id) {
  return GetPhysicalId({.api = Api::kV1, .logic_id = static_cast<int>(logic_id)}, physical_id);
}

int dcmi_get_device_chip_info_v2(int card, int device, ChipInfoV2* info) {
  const int known = OnChip(V1(card, device), "get_device_chip_info", [](const Node& node, Chip&) {
    return node.family == Family::k310 ? kNotSupported : kOk;  // stands for an old driver
  });
  return known == kOk ? GetChipInfo(V1(card, device), &info->base) : known;
}

int dcmi_get_product_type(int card, int device, char* text, int size) {
  return OnChip(V1(card, device), "get_product_type", [&](const Node& node, const Chip& chip) {
    return node.family >= Family::k910 ? kNotSupported
                                       : CopyText(View(chip.product), text, size, 32);
  });
}

int dcmi_get_device_ip(int card, int device, PortType type, int port, IpAddress* address,
                       IpAddress* /*mask*/) {
  return OnChip(V1(card, device), "get_device_ip", [&](const Node& node, const Chip& chip) {
    if (node.family == Family::k310B) return kNotSupported;
    if (type != kRocePort || port != 0) return kBadParameter;
    const int set = inet_pton(address->type == kIpv6 ? AF_INET6 : AF_INET,
                              std::string(View(chip.ip)).c_str(), address->bytes.data());
    return set == 1 ? kOk : kNotConfigured;
  });
}

int dcmi_create_vdevice(int card, int device, VnpuRequest* request, VnpuCreated* created) {
  return OnChip(V1(card, device), "create_vdevice", [&](Node& node, Chip& chip) {
    if (request->id != kNone || request->group != kNone) return kBadParameter;
    Vnpu vnpu{};
    const int result =
        CreateVnpu(OwnNode()->root(), node, chip, View(request->template_name), vnpu);
    *created = {.id = vnpu.id, .group = vnpu.group};
    return result;
  });
}

int dcmi_set_destroy_vdevice(int card, int device, unsigned id) {
  return OnChip(V1(card, device), "set_destroy_vdevice",
                [&](Node&, Chip& chip) { return DestroyVnpu(OwnNode()->root(), chip, id); });
}

int dcmi_get_netdev_brother_device(int card, int device, int* brother_card) {
  return OnA3(card, device, "get_netdev_brother_device",
              [&](const Node& node, const Chip& chip) { *brother_card = BrotherCard(node, chip); });
}

int dcmi_get_device_outband_channel_state(int card, int device, int* state) {
  return OnA3(card, device, "get_device_outband_channel_state", [&](Node&, Chip&) { *state = 1; });
}

int dcmi_pre_reset_soc(int card, int device) { return OnA3(card, device, "pre_reset_soc"); }
int dcmi_rescan_soc(int card, int device) { return OnA3(card, device, "rescan_soc"); }

int dcmi_set_multi_die_policy(int independent) {
  return OnNode(Api::kV1, "set_multi_die_policy", [&](Node& node, auto&) {
    if (node.family != Family::kA3) return kNotSupported;
    node.die_policy = independent;
    return kOk;
  });
}

int dcmiv2_get_urma_device_cnt(int chip, unsigned* count) {
  return OnChip(V2(chip), "get_urma_device_cnt", [&](Node&, const Chip& found) {
    *count = found.urma_devices.size();
    return kOk;
  });
}

int dcmiv2_get_eid_list_by_urma_dev_index(int chip, unsigned index, EidInfo* list,
                                          unsigned* count) {
  return OnChip(V2(chip), "get_eid_list_by_urma_dev_index", [&](Node&, const Chip& found) {
    if (index >= found.urma_devices.size() || *count != kMaxEids) return kBadParameter;
    *count = 0;
    for (const Eid& eid : found.urma_devices.begin()[index]) {
      list[*count] = {eid, *count};
      ++*count;
    }
    return kOk;
  });
}

// The rest differ between the versions only in name and address.
// clang-format off
int dcmi_get_dcmi_version(char* text, unsigned size) { return GetVersion(Api::kV1, text, size); }
int dcmiv2_get_dcmi_version(char* text, unsigned size) { return GetVersion(Api::kV2, text, size); }
int dcmi_subscribe_fault_event(int, int, EventFilter, EventCallback callback) { return Subscribe(Api::kV1, callback); }
int dcmiv2_subscribe_fault_event(int, EventFilter, EventCallback callback) { return Subscribe(Api::kV2, callback); }
int dcmiv2_get_chip_phy_id_by_dev_id(int chip, unsigned* physical_id) { return GetPhysicalId(V2(chip), physical_id); }
int dcmi_get_device_chip_info(int card, int device, ChipInfo* info) { return GetChipInfo(V1(card, device), info); }
int dcmiv2_get_device_chip_info(int chip, ChipInfoV2* info) { return GetChipInfo(V2(chip), &info->base); }
int dcmi_get_device_board_info(int card, int device, BoardInfo* info) { return GetBoardInfo(V1(card, device), info); }
int dcmiv2_get_device_board_info(int chip, BoardInfo* info) { return GetBoardInfo(V2(chip), info); }
int dcmi_get_mainboard_id(int card, int device, unsigned* id) { return GetMainboard(V1(card, device), id); }
int dcmiv2_get_mainboard_id(int chip, unsigned* id) { return GetMainboard(V2(chip), id); }
int dcmi_get_device_info(int card, int device, InfoTopic topic, InfoItem item, void* buffer, unsigned* size) { return GetInfo(V1(card, device), topic, item, buffer, size); }
int dcmiv2_get_device_info(int chip, InfoTopic topic, InfoItem item, void* buffer, unsigned* size) { return GetInfo(V2(chip), topic, item, buffer, size); }
int dcmi_get_device_health(int card, int device, unsigned* health) { return GetHealth(V1(card, device), health); }
int dcmiv2_get_device_health(int chip, unsigned* health) { return GetHealth(V2(chip), health); }
int dcmi_get_device_errorcode_v2(int card, int device, int* count, unsigned* codes, unsigned capacity) { return GetFaultCodes(V1(card, device), count, codes, capacity); }
int dcmiv2_get_device_error_code_list(int chip, int* count, unsigned* codes, unsigned capacity) { return GetFaultCodes(V2(chip), count, codes, capacity); }
int dcmi_get_device_hbm_info(int card, int device, HbmInfo* info) { return GetHbm(V1(card, device), info); }
int dcmiv2_get_device_hbm_info(int chip, HbmInfo* info) { return GetHbm(V2(chip), info); }
int dcmi_get_device_utilization_rate(int card, int device, Utilization kind, unsigned* percent) { return GetUtilization(V1(card, device), kind, percent); }
int dcmiv2_get_device_utilization_rate(int chip, Utilization kind, unsigned* percent) { return GetUtilization(V2(chip), kind, percent); }
int dcmi_get_device_resource_info(int card, int device, ProcessInfo* processes, int* count) { return GetProcesses(V1(card, device), processes, count); }
int dcmiv2_get_device_proc_mem_info(int chip, ProcessInfo* processes, int* count) { return GetProcesses(V2(chip), processes, count); }
int dcmi_get_device_die_v2(int card, int device, DieType type, DieId* id) { return GetDieId(V1(card, device), type, id); }
int dcmiv2_get_device_die_id(int chip, DieType type, DieId* id) { return GetDieId(V2(chip), type, id); }
int dcmi_get_device_pcie_info_v2(int card, int device, PcieInfo* info) { return GetPcie(V1(card, device), info); }
int dcmiv2_get_device_pcie_info(int chip, PcieInfo* info) { return GetPcie(V2(chip), info); }
int dcmi_get_affinity_cpu_info_by_device_id(int card, int device, char* text, int* length) { return GetAffinity(V1(card, device), text, length); }
int dcmiv2_get_affinity_cpu_info_by_dev_id(int chip, char* text, int* length) { return GetAffinity(V2(chip), text, length); }
int dcmi_set_device_reset(int card, int device, ResetChannel channel) { return ResetChip(V1(card, device), channel); }
int dcmiv2_reset_device(int chip, ResetChannel channel) { return ResetChip(V2(chip), channel); }
int dcmi_get_device_boot_status(int card, int device, BootStatus* status) { return GetBootStatus(V1(card, device), status); }
int dcmiv2_get_device_boot_status(int chip, BootStatus* status) { return GetBootStatus(V2(chip), status); }
// clang-format on

}  // extern "C"

}  // namespace npud::dcmi
