// The symbols of the simulated libdcmi.so.
#include "e2e/simulator/behaviour.h"
#include "e2e/simulator/dcmi_calls.h"

namespace npud::dcmi {

using namespace sim;

extern "C" {

int dcmi_init() { return Init(Api::kV1); }
int dcmiv2_init() { return Init(Api::kV2); }

int dcmi_get_card_list(int* count, int* cards, int capacity) {
  if (capacity <= 0) return kBadParameter;
  return OnNode(Api::kV1, "get_card_list", [&](const Call& call) {
    if (!call.session.initialised) return kInternal;
    if (std::ssize(call.session.cards) > capacity) return kBadParameter;
    *count = static_cast<int>(call.session.cards.size());
    std::ranges::copy(call.session.cards, cards);
    return kOk;
  });
}

int dcmiv2_get_device_list(int* logic_ids, int* count, int capacity) {
  if (capacity <= 0) return kBadParameter;
  return OnNode("get_card_list", [&](const Call& call) {
    if (!call.session.initialised) return kInternal;
    if (std::ssize(call.session.cards) > capacity) return kBadParameter;
    if (!call.Speaks(Api::kV2) && !call.session.listed.empty()) return kNotSupported;
    *count = 0;
    for (const Seen& seen : call.session.listed) logic_ids[(*count)++] = seen.logic_id;
    std::sort(logic_ids, logic_ids + *count);
    return kOk;
  });
}

int dcmiv2_get_all_device_count(int* count) {
  return OnNode("get_all_device_count", [&](const Call& call) {
    // The library cannot find out that the container is privileged.
    if (call.session.in_container && call.driver_gone) return kNotPermitted;
    if (!call.Speaks(Api::kV2)) return kNotSupported;
    *count = static_cast<int>(call.node.chips.size());
    return kOk;
  });
}

int dcmi_get_device_num_in_card(int card, int* count) {
  return OnNode(Api::kV1, "get_device_num_in_card", [&](const Call& call) {
    const Session& session = call.session;
    if (session.initialised && std::ranges::count(session.cards, card) == 0) return kBadParameter;
    *count = 0;
    for (const Seen& seen : session.listed) {
      if (seen.card == card) *count = std::max(*count, seen.device + 1);
    }
    return kOk;
  });
}

int dcmi_get_device_logic_id(int* logic_id, int card, int device) {
  if (card < 0 || device < 0) return kBadParameter;
  return OnNode(Api::kV1, "get_device_logic_id", [&](const Call& call) {
    if (!call.session.initialised) return kNotReady;
    const Seen* seen = call.Find(Address::V1(card, device));
    if (!seen) return kBadParameter;
    *logic_id = seen->logic_id;
    return kOk;
  });
}

int dcmi_get_device_chip_info(int card, int device, ChipInfo* info) {
  ChipInfoV2 more{};
  const int result = GetChipInfo(Address::V1(card, device), &more);
  if (result == kOk) *info = more.base;
  return result;
}

int dcmi_get_netdev_brother_device(int card, int device, int* brother_card) {
  return OnNode(Api::kV1, "get_netdev_brother_device", [&](const Call& call) {
    if (!call.session.board_known || call.node.family != Family::kA3) return kNotSupported;
    if (call.session.in_container && call.driver_gone) return kNotSupported;
    const int brother = BrotherCard(call.node, {.card = card});
    if (brother >= 0 && (card < 0 || card > 7 || device < 0 || device > 1)) return kBadParameter;
    *brother_card = brother;
    return kOk;
  });
}

int dcmi_set_multi_die_policy(int independent) {
  return OnNode(Api::kV1, "set_multi_die_policy", [&](const Call& call) {
    if (call.session.unprivileged) return kNotPermitted;
    if (!call.session.board_known || call.node.family != Family::kA3) return kNotSupported;
    call.node.die_policy = independent;
    return kOk;
  });
}

int dcmiv2_get_urma_device_cnt(int chip, unsigned* count) {
  return OnChip(Address::V2(chip), "get_urma_device_cnt", [&](Call& call, const Chip& found) {
    if (const int failure = call.AskChip(found)) return failure;
    *count = found.urma_devices.size();
    return kOk;
  });
}

int dcmiv2_get_eid_list_by_urma_dev_index(int chip, unsigned index, EidInfo* list,
                                          unsigned* count) {
  if (index >= kMaxEids || *count > kMaxEids) return kBadParameter;
  const auto get = [&](Call& call, const Chip& found) {
    if (const int failure = call.AskChip(found)) return failure;
    if (index >= found.urma_devices.size()) return kBadParameter;
    const auto& eids = found.urma_devices.begin()[index];
    *count = std::min<unsigned>(*count, eids.size());
    for (unsigned i = 0; i < *count; ++i) list[i] = {eids.begin()[i], i};
    return kOk;
  };
  return OnChip(Address::V2(chip), "get_eid_list_by_urma_dev_index", get);
}

// The rest only name the chip in their version's way.
// clang-format off
int dcmi_get_dcmi_version(char* text, unsigned size) { return GetVersion(Api::kV1, text, size); }
int dcmiv2_get_dcmi_version(char* text, unsigned size) { return GetVersion(Api::kV2, text, size); }
int dcmi_subscribe_fault_event(int, int, EventFilter, EventCallback callback) { return Subscribe(Api::kV1, callback); }
int dcmiv2_subscribe_fault_event(int, EventFilter, EventCallback callback) { return Subscribe(Api::kV2, callback); }
int dcmi_get_device_phyid_from_logicid(unsigned logic_id, unsigned* physical_id) { return ConvertId(Api::kV1, &Seen::logic_id, logic_id, &Seen::physical_id, physical_id); }
int dcmiv2_get_chip_phy_id_by_dev_id(int chip, unsigned* physical_id) { return ConvertId(Api::kV2, &Seen::logic_id, chip, &Seen::physical_id, physical_id); }
int dcmi_get_device_chip_info_v2(int card, int device, ChipInfoV2* info) { return GetChipInfo(Address::V1(card, device), info); }
int dcmiv2_get_device_chip_info(int chip, ChipInfoV2* info) { return GetChipInfo(Address::V2(chip), info); }
int dcmi_get_device_board_info(int card, int device, BoardInfo* info) { return GetBoardInfo(Address::V1(card, device), info); }
int dcmiv2_get_device_board_info(int chip, BoardInfo* info) { return GetBoardInfo(Address::V2(chip), info); }
int dcmi_get_mainboard_id(int card, int device, unsigned* id) { return GetMainboard(Address::V1(card, device), id); }
int dcmiv2_get_mainboard_id(int chip, unsigned* id) { return GetMainboard(Address::V2(chip), id); }
int dcmi_get_device_info(int card, int device, InfoTopic topic, InfoItem item, void* buffer, unsigned* size) { return GetInfo(Address::V1(card, device), topic, item, buffer, size); }
int dcmiv2_get_device_info(int chip, InfoTopic topic, InfoItem item, void* buffer, unsigned* size) { return GetInfo(Address::V2(chip), topic, item, buffer, size); }
int dcmi_get_device_health(int card, int device, unsigned* health) { return GetHealth(Address::V1(card, device), health); }
int dcmiv2_get_device_health(int chip, unsigned* health) { return GetHealth(Address::V2(chip), health); }
int dcmi_get_device_errorcode_v2(int card, int device, int* count, unsigned* codes, unsigned capacity) { return GetFaultCodes(Address::V1(card, device), count, codes, capacity); }
int dcmiv2_get_device_error_code_list(int chip, int* count, unsigned* codes, unsigned capacity) { return GetFaultCodes(Address::V2(chip), count, codes, capacity); }
int dcmi_get_device_hbm_info(int card, int device, HbmInfo* info) { return GetHbm(Address::V1(card, device), info); }
int dcmiv2_get_device_hbm_info(int chip, HbmInfo* info) { return GetHbm(Address::V2(chip), info); }
int dcmi_get_device_utilization_rate(int card, int device, Utilization kind, unsigned* percent) { return GetUtilization(Address::V1(card, device), kind, percent); }
int dcmiv2_get_device_utilization_rate(int chip, Utilization kind, unsigned* percent) { return GetUtilization(Address::V2(chip), kind, percent); }
int dcmi_get_device_resource_info(int card, int device, ProcessInfo* processes, int* count) { return GetProcesses(Address::V1(card, device), processes, count); }
int dcmiv2_get_device_proc_mem_info(int chip, ProcessInfo* processes, int* count) { return GetProcesses(Address::V2(chip), processes, count); }
int dcmi_get_device_die_v2(int card, int device, DieType type, DieId* id) { return GetDieId(Address::V1(card, device), type, id); }
int dcmiv2_get_device_die_id(int chip, DieType type, DieId* id) { return GetDieId(Address::V2(chip), type, id); }
int dcmi_get_device_pcie_info_v2(int card, int device, PcieInfo* info) { return GetPcie(Address::V1(card, device), info); }
int dcmiv2_get_device_pcie_info(int chip, PcieInfo* info) { return GetPcie(Address::V2(chip), info); }
int dcmi_get_affinity_cpu_info_by_device_id(int card, int device, char* text, int* length) { return GetAffinity(Address::V1(card, device), text, length); }
int dcmiv2_get_affinity_cpu_info_by_dev_id(int chip, char* text, int* length) { return GetAffinity(Address::V2(chip), text, length); }
int dcmi_set_device_reset(int card, int device, ResetChannel channel) { return ResetChip(Address::V1(card, device), channel); }
int dcmiv2_reset_device(int chip, ResetChannel channel) { return ResetChip(Address::V2(chip), channel); }
int dcmi_get_device_boot_status(int card, int device, BootStatus* status) { return GetBootStatus(Address::V1(card, device), status); }
int dcmiv2_get_device_boot_status(int chip, BootStatus* status) { return GetBootStatus(Address::V2(chip), status); }
int dcmi_get_product_type(int card, int device, char* text, int size) { return GetProduct(Address::V1(card, device), text, size); }
int dcmi_get_device_ip(int card, int device, PortType type, int port, IpAddress* address, IpAddress* /*mask*/) { return GetIp(Address::V1(card, device), type, port, address); }
int dcmi_create_vdevice(int card, int device, VnpuRequest* request, VnpuCreated* created) { return AddVnpu(Address::V1(card, device), request, created); }
int dcmi_set_destroy_vdevice(int card, int device, unsigned id) { return RemoveVnpu(Address::V1(card, device), id); }
int dcmi_get_device_outband_channel_state(int card, int device, int* state) { return GetOutOfBandState(Address::V1(card, device), state); }
int dcmi_pre_reset_soc(int card, int device) { return PrepareReset(Address::V1(card, device)); }
int dcmi_rescan_soc(int card, int device) { return Rescan(Address::V1(card, device)); }
// clang-format on

}  // extern "C"

}  // namespace npud::dcmi
