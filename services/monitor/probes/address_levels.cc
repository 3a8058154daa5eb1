#include "services/monitor/probes/address_levels.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>

#include <algorithm>
#include <memory>

#include "common/base/json_keys.h"
#include "common/base/log.h"
#include "common/npu/board.h"

namespace npud::monitor {
namespace {

using Addresses = std::vector<api::Address>;
using dcmi::Eid;

constexpr unsigned kPortGroup = 0x3F;
constexpr const char* kClusterPlane = "CLUSTER";

unsigned DieOf(const Eid& eid) { return eid[5] >> 6U; }
unsigned PortOf(const Eid& eid) { return eid[5] & 0x3FU; }
unsigned EntityOf(const Eid& eid) { return eid[6] & 0x7FU; }
bool IsEthernet(const Eid& eid) { return (eid[7] & 0xC0U) == 0xC0U; }

std::string PortName(unsigned die, unsigned port) { return fmt::format("{}/{}", die, port); }

api::Address AddressWith(const char* type, const std::string& text,
                         const std::vector<std::string>& ports, const std::string& plane) {
  api::Address address;
  address.set_type(type);
  address.set_address(text);
  address.mutable_ports()->Assign(ports.begin(), ports.end());
  address.set_plane(plane);
  return address;
}

api::Address EidAddress(const Eid& eid, const std::vector<std::string>& ports, unsigned plane) {
  return AddressWith("EID", fmt::format("{:02x}", fmt::join(eid, "")), ports,
                     std::to_string(plane));
}

// Level 0: the single ports of the highest function entity, on the die that faces the mesh.
Addresses MeshAddresses(const std::vector<UrmaDevice>& devices, unsigned outward_die) {
  const UrmaDevice* mesh = nullptr;
  for (const UrmaDevice& device : devices) {
    if (IsEthernet(device[0]) || DieOf(device[0]) == outward_die) continue;
    if (!mesh || EntityOf(device[0]) > EntityOf(mesh->front())) mesh = &device;
  }
  Addresses addresses;
  for (const Eid& eid : mesh ? *mesh : UrmaDevice()) {
    if (PortOf(eid) == kPortGroup) continue;
    addresses.push_back(EidAddress(eid, {PortName(DieOf(eid), PortOf(eid))}, DieOf(eid)));
  }
  return addresses;
}

// Level 0 of a card in a mesh, whose EIDs have another layout.
Addresses CardAddresses(const Attachments& attachments) {
  Addresses addresses;
  for (const UrmaDevice& device : attachments.devices) {
    for (const Eid& eid : device) {
      const unsigned entity = (eid[6] & 0x03U) << 3U | eid[7] >> 5U;
      const unsigned die = eid[14] >> 2U & 1U;
      const int last = eid[15];
      const unsigned port = (eid[15] & 0x7FU) >> 3U;
      if (entity != 0 || (eid[14] & 0x08U) != 0 || port > 8) continue;
      std::vector<std::string> ports = {PortName(die, port)};
      for (const std::string& other : attachments.network_ports) {
        if (other.starts_with(fmt::format("{}/", die)) && std::ranges::count(ports, other) == 0) {
          ports.push_back(other);
        }
      }
      int plane = 0;
      if (last <= 144) plane = (last - 1) / 9 % 2;
      if (last >= 181 && last <= 212) plane = (last - 181) / 2 % 2;
      addresses.push_back(EidAddress(eid, ports, plane));
    }
  }
  return addresses;
}

// Level 1: the port groups that lead to the rest of the super-pod.
Addresses SuperPodAddresses(const std::vector<UrmaDevice>& devices, bool in_rack, bool lower_half) {
  struct Group {
    unsigned die, entity;
    std::vector<unsigned> ports;
  };
  std::vector<Group> planes = {{0, 3, {1, 2, 3, 4, 5, 6, 7, 8}}};
  if (in_rack && lower_half) planes = {{1, 2, {0, 1, 2, 3, 5, 6}}, {0, 2, {1, 2}}};
  if (in_rack && !lower_half) planes = {{0, 2, {0, 1, 2, 3, 4, 5}}, {1, 2, {1, 2}}};
  Addresses addresses;
  for (unsigned plane = 0; plane < planes.size(); ++plane) {
    const Group& group = planes[plane];
    std::vector<std::string> ports;
    ports.reserve(group.ports.size());
    for (const unsigned port : group.ports) ports.push_back(PortName(group.die, port));
    for (const UrmaDevice& device : devices) {
      const auto eid = std::ranges::find(device, kPortGroup, PortOf);
      if (eid != device.end() && DieOf(device[0]) == group.die &&
          EntityOf(device[0]) == group.entity && (in_rack || !IsEthernet(device[0]))) {
        addresses.push_back(EidAddress(*eid, ports, plane));
      }
    }
  }
  return addresses;
}

// Level 2: the first Ethernet address that is not link-local.
Addresses EthernetAddresses(const std::vector<UrmaDevice>& devices) {
  for (const UrmaDevice& device : devices) {
    const auto eid = std::ranges::find_if(device, [](const Eid& each) { return each[6] != 0xFE; });
    if (!IsEthernet(device[0]) || eid == device.end()) continue;
    const std::string ip =
        fmt::format("{}.{}.{}.{}", (*eid)[6], (*eid)[12], (*eid)[13], (*eid)[14]);
    return {AddressWith("IPV4", ip, {"1/8"}, kClusterPlane)};
  }
  return {};
}

// What `parse` makes of the file's text; empty if the file is missing or wrong.
template <typename Result>
Result ReadOptional(const Path& file, size_t limit, const auto& parse) {
  const absl::StatusOr<std::string> text = ReadFile(file, limit);
  absl::StatusOr<Result> result = text.ok() ? parse(*text) : text.status();
  if (!result.ok() && !absl::IsNotFound(result.status())) {
    log::Warning("leaving out the addresses that come from {}: {}", file.string(), result.status());
  }
  return std::move(result).value_or(Result());
}

// The interface's first address that another host could reach, or nothing.
std::string AddressOfInterface(const std::string& name) {
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0) return "";
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(list, freeifaddrs);
  for (const ifaddrs* entry = list; entry; entry = entry->ifa_next) {
    if (!entry->ifa_addr || entry->ifa_name != name) continue;
    const int family = entry->ifa_addr->sa_family;
    const void* bytes = &reinterpret_cast<sockaddr_in*>(entry->ifa_addr)->sin_addr;
    if (family == AF_INET6) bytes = &reinterpret_cast<sockaddr_in6*>(entry->ifa_addr)->sin6_addr;
    std::array<char, INET6_ADDRSTRLEN> buffer{};
    if (!inet_ntop(family, bytes, buffer.data(), buffer.size())) continue;
    const std::string text = buffer.data();
    if (text != "::1" && !text.starts_with("127.") && !text.starts_with("169.254.") &&
        !text.starts_with("fe80:")) {
      return text;
    }
  }
  return "";
}

}  // namespace

absl::StatusOr<std::vector<std::string>> MappedNics(std::string_view mapping, int chip) {
  constexpr size_t kMostNics = 64;  // Each costs a listing of the host's interfaces.
  ASSIGN_OR_RETURN(const Json file, ParseJson(mapping));
  const Json& entries = MemberIgnoringCase(file, "npuNics");
  if (!entries.is_array()) return absl::InvalidArgumentError("npuNics must be a list");
  std::vector<std::string> nics;
  for (const Json& entry : ItemsAt(entries)) {
    if (!MemberIgnoringCase(entry, "npuId").is_int64()) {
      return absl::InvalidArgumentError("each npuId must be a whole number");
    }
    if (IntAt(MemberIgnoringCase(entry, "npuId")) != chip) continue;
    for (const Json& name : ItemsAt(MemberIgnoringCase(entry, "nicNames"))) {
      nics.emplace_back(Trim(TextAt(name)));
    }
  }
  if (nics.size() <= kMostNics) return nics;
  return absl::InvalidArgumentError(
      fmt::format("a chip has more NICs than the limit of {}", kMostNics));
}

Attachments ReadAttachments(const DriverPaths& paths, const api::Board& board, int physical_id,
                            std::vector<UrmaDevice> devices) {
  Attachments attachments{std::move(devices)};
  if (BoardTraitsOf(board).mesh) {
    const Json topology =
        ReadOptional<Json>(paths.driver / TopologyFile(board), kLargestTopologyFile, ParseJson);
    for (const Json& edge : ItemsAt(topology, "edge_list")) {
      if (IntAt(edge, "net_layer") != 0 || IntAt(edge, "local_a") != physical_id ||
          TextAt(edge, "link_type") != "PEER2NET") {
        continue;
      }
      for (const Json& port : ItemsAt(edge, "local_a_ports")) {
        attachments.network_ports.push_back(TextAt(port));
      }
    }
  }
  const auto nics = ReadOptional<std::vector<std::string>>(
      paths.nic_mapping_file, size_t{1} << 20U, [&](const std::string& text) {
        return MappedNics(text, physical_id % BoardTraitsOf(board).chip_slots);
      });
  for (const std::string& nic : nics) {
    if (attachments.host_address.empty()) attachments.host_address = AddressOfInterface(nic);
  }
  return attachments;
}

std::vector<api::AddressLevel> AddressLevelsOf(const api::Board& board, int physical_id,
                                               const Attachments& attachments) {
  std::vector<api::AddressLevel> levels;
  const auto add = [&](int number, const char* network, const std::string& instance,
                       const Addresses& addresses) {
    if (addresses.empty()) return;
    api::AddressLevel& level = levels.emplace_back();
    level.set_level(number);
    level.set_network(network);
    level.set_instance_id(instance);
    level.set_net_type(number == 0 ? "TOPO_FILE_DESC" : "CLOS");
    level.mutable_addresses()->Assign(addresses.begin(), addresses.end());
  };
  const BoardTraits& traits = BoardTraitsOf(board);
  if (traits.mesh) add(0, "UB", "", CardAddresses(attachments));
  if (traits.card_type.empty()) {
    const api::SuperPod& pod = board.super_pod();
    const bool in_rack = IsInRack(board);
    const bool joined = in_rack || (board.has_super_pod() && pod.id() >= 0 && pod.size() >= 0 &&
                                    pod.type() != 3 && pod.type() != 4);
    const bool lower_half = physical_id % traits.chip_slots < traits.chip_slots / 2;
    add(0, "UB", joined ? fmt::format("{}_{}", pod.id(), pod.server_index()) : "",
        MeshAddresses(attachments.devices, in_rack && lower_half ? 1 : 0));
    if (joined && (in_rack ? traits.uplinks_in_rack : traits.uplinks_alone)) {
      add(1, "UB", std::to_string(pod.id()),
          SuperPodAddresses(attachments.devices, in_rack, lower_half));
    }
    if (!in_rack) add(2, "UBOE", "CLUSTER1", EthernetAddresses(attachments.devices));
  }
  if (const std::string& ip = attachments.host_address; !ip.empty()) {
    const char* type = ip.find(':') == std::string::npos ? "IPV4" : "IPV6";
    add(3, "ROCE", "CLUSTER1", {AddressWith(type, ip, {"d2h"}, kClusterPlane)});
  }
  return levels;
}

}  // namespace npud::monitor
