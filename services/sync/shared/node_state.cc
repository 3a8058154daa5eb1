#include "services/sync/shared/node_state.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>
#include <set>

namespace npud::sync {

std::string NodeState::PublicChipName(int chip) const {
  return names.PublicDevices(ChipName(traits().family, chip));
}

std::vector<OfferedDevice> NodeState::ScheduledDevices(int chip) const {
  using enum OfferedDevice::Kind;
  std::vector<OfferedDevice> found;
  for (const OfferedDevice& device : devices) {
    if (device.chip != chip) continue;
    if (device.kind == kSoftShare || device.kind == kCore) {
      return {{kChip, std::string(traits().type), ChipName(traits().family, chip), chip}};
    }
    found.push_back(device);
  }
  return found;
}

api::SuperPod NodeState::super_pod() const {
  if (hardware.board().has_super_pod()) return hardware.board().super_pod();
  api::SuperPod unknown;
  unknown.set_id(-2);
  unknown.set_server_index(-2);
  unknown.set_rack_id(-2);
  return unknown;
}

std::string JoinSorted(std::vector<std::string> items) {
  const std::set<std::string> sorted(std::move_iterator(items.begin()),
                                     std::move_iterator(items.end()));
  return fmt::to_string(fmt::join(sorted, ","));
}

std::string CheckCode(const Json& content) {
  const std::string text = ToJson(content);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

void AddAddressLevels(const api::Chip& chip, const std::string& node_ip, JsonObject& description) {
  JsonArray levels;
  for (const api::AddressLevel& level : chip.address_levels()) {
    JsonArray addresses;
    for (const api::Address& address : level.addresses()) {
      addresses.push_back(
          JsonObject{{"addr_type", address.type()},
                     {"addr", address.address()},
                     {"ports", JsonArray(address.ports().begin(), address.ports().end())},
                     {"plane_id", address.plane()}});
    }
    JsonObject info;
    info[level.network()] =
        JsonObject{{"net_layer", level.level()},
                   {"net_instance_id", level.instance_id().empty() ? node_ip : level.instance_id()},
                   {"net_type", level.net_type()},
                   {"net_attr", ""},
                   {"rank_addr_list", std::move(addresses)}};
    levels.push_back(JsonObject{{"level", level.level()}, {"info", std::move(info)}});
  }
  if (!levels.empty()) description["levelList"] = std::move(levels);
}

}  // namespace npud::sync
