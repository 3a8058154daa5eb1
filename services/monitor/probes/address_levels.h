// The addresses at which an A5 chip is reached on each level of the network, for rank tables.
#pragma once

#include <string>
#include <vector>

#include "common/driver/abi.h"
#include "common/driver/driver_paths.h"
#include "protos/hardware.pb.h"

namespace npud::monitor {

// The EIDs of one URMA device; never empty.
using UrmaDevice = std::vector<dcmi::Eid>;

struct Attachments {
  std::vector<UrmaDevice> devices;
  // Cards in a mesh only: the chip's ports toward the level-0 network, as "die/port".
  std::vector<std::string> network_ports;
  // Of the host NIC that the operator has mapped to the chip. May be empty.
  std::string host_address;
};

// The host's interfaces that npu-nic-mapping.json names for a chip, the best first.
absl::StatusOr<std::vector<std::string>> MappedNics(std::string_view mapping, int chip);

// Adds what the topology file, the NIC mapping and the host's interfaces say.
Attachments ReadAttachments(const DriverPaths& paths, const api::Board& board, int physical_id,
                            std::vector<UrmaDevice> devices);

// Leaves out the levels on which the chip has no address.
std::vector<api::AddressLevel> AddressLevelsOf(const api::Board& board, int physical_id,
                                               const Attachments& attachments);

}  // namespace npud::monitor
