// The calls that say what a chip is, and where.
#include <arpa/inet.h>

#include "e2e/simulator/dsmi/hal.h"

namespace npud::dsmi {
namespace {

using namespace sim;

constexpr uint32_t kHuawei = 0x19E5;

// By Family.
constexpr std::array<uint32_t, 7> kPciDeviceIds = {0xD100, 0xD105, 0xD500, 0xD801,
                                                   0xD802, 0xD803, 0xD806};

// The library cuts the model off the later families' names, and puts "Ascend" before them.
std::string RawName(const Node& node) {
  std::string name(View(node.chip_name));
  if (node.family < Family::kA3) return name;
  return name.substr(std::string_view("Ascend").size()) + "_" + std::string(View(node.model));
}

}  // namespace

extern "C" {

int dsmi_get_version(int chip, char* text, unsigned size, unsigned* length) {
  return OnChip(chip, "get_driver_version", Route::kMessage, [&](const Node& node, Chip&) {
    const std::string_view version = View(node.driver_version);
    if (size <= version.size()) return kBadParameter;
    *length = version.copy(text, size);
    text[*length] = '\0';
    return kOk;
  });
}

int dsmi_get_chip_info(int chip, ChipInfo* info) {
  const int result =
      OnChip(chip, "get_device_chip_info", Route::kHost, [&](Node& node, const Chip& found) {
        if (IsDown(found)) return kBadParameter;
        *info = {ToText<32>("Ascend"), ToText<32>(RawName(node)), ToText<32>("V1")};
        return kOk;
      });
  return result == kIoctlFailed ? kBadParameter : result;
}

int dsmi_get_computing_power_info(int chip, int /*kind*/, unsigned* ai_cores) {
  return OnChip(chip, "get_computing_power_info", Route::kHost, [&](const Node& node, Chip&) {
    *ai_cores = node.ai_cores;
    return kOk;
  });
}

// From the host's copy while the chip counts as booted, and else from the chip.
int dsmi_get_board_info(int chip, dcmi::BoardInfo* info) {
  const auto get = [&](const Node& node, const Chip& found) {
    if (IsDown(found)) return kIoctlFailed;
    *info = {.board_id = node.family == Family::k910 ? found.board << 4U : found.board,
             .slot_id = static_cast<uint32_t>(found.card < 0 ? found.physical_id : found.card)};
    return kOk;
  };
  const int result = OnChip(chip, "get_device_board_info", Route::kHost, get);
  return result == kIoctlFailed ? OnChip(chip, "get_device_board_info", Route::kMessage, get)
                                : result;
}

int dsmi_get_mainboard_id(int physical_id, unsigned* id) {
  const int chip = LogicIdOf(physical_id).value_or(-1);
  return OnChip(chip, "get_mainboard_id", Route::kHost, [&](const Node& node, Chip&) {
    *id = node.family >= Family::k910B ? node.mainboard : 0;
    return kOk;
  });
}

int dsmi_get_pcie_info_v2(int chip, dcmi::PcieInfo* info) {
  return OnChip(chip, "get_device_pcie_info", Route::kHost, [&](Node& node, const Chip& found) {
    if (IsSocBoard(node) || HasUnifiedBus(node)) return kNotSupported;
    if (found.dropped) return kBadParameter;
    const auto [bus, device] = PciAddressOf(node, found);
    *info = {.vendor = kHuawei,
             .device_id = kPciDeviceIds[static_cast<size_t>(node.family)],
             .bus = bus,
             .device = device};
    return kOk;
  });
}

int dsmi_get_pcie_info(int chip, PciInfo* info) {
  dcmi::PcieInfo all{};
  const int result = dsmi_get_pcie_info_v2(chip, &all);
  *info = {.device_id = all.device_id, .vendor = all.vendor, .device = all.device, .bus = all.bus};
  return result;
}

int dsmi_get_device_die(int chip, dcmi::DieId* id) {
  return OnChip(chip, "get_device_die", Route::kMessage, [&](Node&, const Chip& found) {
    *id = DieIdOf(found);
    return kOk;
  });
}

int dsmi_get_hccs_status(int chip, int other, int* linked) {
  const std::optional<int> other_id = PhysicalIdOf(other);
  if (!other_id) return kBadParameter;
  return OnChip(chip, "get_hccs_status", Route::kHost, [&](Node& node, const Chip& found) {
    *linked = ResetTogether(node, found, ChipOf(node, *other_id)) ? 1 : 0;
    return kOk;
  });
}

int dsmi_get_device_ip_address(int chip, int /*port_type*/, int /*port*/, dcmi::IpAddress* address,
                               dcmi::IpAddress* /*mask*/) {
  return OnChip(chip, "get_device_ip", Route::kMessage, [&](Node&, const Chip& found) {
    const std::string text(View(found.ip));
    const int family = address->type == dcmi::kIpv6 ? AF_INET6 : AF_INET;
    return inet_pton(family, text.c_str(), address->bytes.data()) == 1 ? kOk : kNoDevice;
  });
}

int dsmi_get_network_health(int chip, int* health) {
  return OnChip(chip, "get_device_network_health", Route::kMessage, [&](Node&, const Chip& found) {
    *health = found.link_down ? 1 : 0;
    return kOk;
  });
}

}  // extern "C"

}  // namespace npud::dsmi
