#include "services/topology/node_file.h"

#include "common/base/json.h"
#include "common/npu/board.h"
#include "common/npu/devices.h"
#include "common/npu/family.h"

namespace npud::topology {
namespace {

// Raised only when a member is removed or changes its meaning.
constexpr int kVersion = 1;

Json OrNull(bool known, Json value) { return known ? std::move(value) : Json(); }
Json OrNull(const std::string& text) { return OrNull(!text.empty(), Json(text)); }

JsonObject Describe(const api::Chip& chip, api::Family family, const Wiring& wiring) {
  const int number = DeviceNumber(family, chip);
  return {{"name", ChipName(family, chip.physical_id())},
          {"physicalId", chip.physical_id()},
          {"logicId", OrNull(chip.logic_id() >= 0, chip.logic_id())},
          {"cardId", OrNull(chip.card_id() >= 0, chip.card_id())},
          {"deviceId", OrNull(chip.card_id() >= 0, chip.device_id())},
          {"deviceNode", OrNull(number >= 0, Json("/dev/davinci" + std::to_string(number)))},
          {"pciAddress", OrNull(chip.pci_address())},
          {"numaNode", OrNull(chip.has_numa_node(), chip.numa_node())},
          {"cpus", OrNull(chip.cpus())},
          {"group", chip.physical_id() / wiring.group_size},
          {"ip", OrNull(chip.ip())},
          {"superDeviceId", OrNull(chip.has_super_device_id(), chip.super_device_id())}};
}

Json Position(const api::Board& board) {
  const api::SuperPod& pod = board.super_pod();
  return OrNull(board.has_super_pod() && pod.id() >= 0,
                JsonObject{{"id", pod.id()},
                           {"size", pod.size()},
                           {"serverIndex", pod.server_index()},
                           {"rackId", OrNull(IsInRack(board), pod.rack_id())}});
}

}  // namespace

std::string NodeFile(const api::Hardware& hardware, const std::string& node_name) {
  const Wiring wiring = WiringOf(hardware);
  JsonArray chips;
  for (const api::Chip& chip : hardware.chips()) {
    chips.push_back(Describe(chip, hardware.board().family(), wiring));
  }
  return ToJson(JsonObject{{"version", kVersion},
                           {"node", node_name},
                           {"family", TraitsOf(hardware).name},
                           {"chipName", hardware.board().chip_name()},
                           {"superPod", Position(hardware.board())},
                           {"chips", std::move(chips)}}) +
         "\n";
}

}  // namespace npud::topology
