#include "e2e/simulator/peer_exports.h"

#include "e2e/simulator/board.h"
#include "e2e/simulator/dcmi_calls.h"

namespace npud::dcmi {

using namespace sim;

extern "C" {

int dcmi_get_card_id_device_id_from_logicid(int* card, int* device, unsigned logic_id) {
  return OnNode(Api::kV1, "get_card_id_device_id_from_logicid", [&](const Call& call) {
    const auto& listed = call.session.listed;
    const Seen* seen = std::ranges::find(listed, static_cast<int>(logic_id), &Seen::logic_id);
    if (seen == listed.end()) return kNoSuchDevice;
    *card = seen->card;
    *device = seen->device;
    return kOk;
  });
}

int dcmi_get_device_logicid_from_phyid(unsigned physical_id, unsigned* logic_id) {
  return ConvertId(Api::kV1, &Seen::physical_id, physical_id, &Seen::logic_id, logic_id);
}

int dcmiv2_get_dev_id_by_chip_phy_id(unsigned physical_id, unsigned* logic_id) {
  return ConvertId(Api::kV2, &Seen::physical_id, physical_id, &Seen::logic_id, logic_id);
}

// 0 is an NPU, as opposed to an MCU or a CPU.
int dcmi_get_device_type(int card, int device, int* type) {
  if (card < 0 || device < 0) return kBadParameter;
  return OnNode(Api::kV1, "get_device_type", [&](const Call& call) {
    *type = call.session.initialised ? 0 : 0xFF;
    return !call.session.initialised || call.Find(Address::V1(card, device)) ? kOk : kBadParameter;
  });
}

int dcmiv2_get_device_type(int chip, int* type) {
  return OnNode("get_device_type", [&](const Call& call) {
    if (!call.Find(Address::V2(chip))) return kBadParameter;
    *type = 0;
    return call.Speaks(Api::kV2) ? kOk : kNotSupported;
  });
}

int dcmi_get_device_network_health(int card, int device, int* health) {
  const auto get = [&](Call& call, const Chip& chip) {
    if (const int failure = call.AskChip(chip)) return failure;
    *health = chip.link_down ? 1 : 0;
    return kOk;
  };
  return OnChip(Address::V1(card, device), "get_device_network_health", get, {[](const Call& call) {
                  return call.session.board_known && IsAtlas300IA2(call.node) ? kNotSupported : kOk;
                }});
}

}  // extern "C"

}  // namespace npud::dcmi
