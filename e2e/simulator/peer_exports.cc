// Symbols of libdcmi.so that npud never calls, but upstream's plugin does when it runs on the
// simulator for a migration or a comparison.
#include "e2e/simulator/dcmi_calls.h"

namespace npud::sim {
namespace {

int FindSeen(Api api, int Seen::* key, unsigned id, const std::function<void(const Seen&)>& use) {
  return OnNode(api, "get_device_logic_id", [&](Node&, const List<Seen, 64>& seen) {
    const Seen* found = std::ranges::find(seen, static_cast<int>(id), key);
    if (found == seen.end() || !found->readable) return dcmi::kBadDeviceId;
    use(*found);
    return dcmi::kOk;
  });
}

int GetLogicId(Api api, unsigned physical_id, unsigned* logic_id) {
  return FindSeen(api, &Seen::physical_id, physical_id,
                  [&](const Seen& chip) { *logic_id = chip.logic_id; });
}

int GetType(Address address, int* type) {
  return OnChip(address, "get_device_type", [&](Node&, Chip&) {
    *type = 0;  // an NPU, not an MCU or a CPU
    return dcmi::kOk;
  });
}

}  // namespace

extern "C" {

int dcmi_get_card_id_device_id_from_logicid(int* card, int* device, unsigned logic_id) {
  return FindSeen(Api::kV1, &Seen::logic_id, logic_id, [&](const Seen& chip) {
    *card = chip.card;
    *device = chip.device;
  });
}

int dcmi_get_device_logicid_from_phyid(unsigned physical_id, unsigned* logic_id) {
  return GetLogicId(Api::kV1, physical_id, logic_id);
}

int dcmiv2_get_dev_id_by_chip_phy_id(unsigned physical_id, unsigned* logic_id) {
  return GetLogicId(Api::kV2, physical_id, logic_id);
}

int dcmi_get_device_type(int card, int device, int* type) {
  return GetType({Api::kV1, card, device}, type);
}

int dcmiv2_get_device_type(int chip, int* type) {
  return GetType({.api = Api::kV2, .logic_id = chip}, type);
}

int dcmi_get_device_network_health(int card, int device, int* health) {
  return OnChip({Api::kV1, card, device}, "get_device_network_health",
                [&](Node&, const Chip& chip) {
                  *health = chip.link_down ? 1 : 0;
                  return dcmi::kOk;
                });
}

}  // extern "C"

}  // namespace npud::sim
