// What sync knows of its node. Everything that it publishes is made from this.
#pragma once

#include "common/kube/object.h"
#include "common/npu/custom_names.h"
#include "common/npu/devices.h"
#include "common/npu/family.h"
#include "common/settings/settings.h"
#include "protos/hardware.pb.h"
#include "protos/holdings.pb.h"

namespace npud::sync {

inline constexpr const char* kSystemNamespace = "kube-system";
// A vNPU has no address of its own.
inline constexpr const char* kVnpuIp = "127.0.0.1";

struct NodeState {
  const Settings& settings;
  CustomNames names;
  // The last snapshot that had chips, and the devices that are made of them. Before the first,
  // nothing is published: what is there already is better than a guess.
  api::Hardware hardware;
  std::vector<OfferedDevice> devices;
  api::Holdings holdings;

  const FamilyTraits& traits() const { return TraitsOf(hardware); }
  std::string PublicChipName(int chip) const;

  // A chip's devices as the scheduler knows them. Only kubelet knows soft shares and cores, so
  // in those modes it is the chip itself.
  std::vector<OfferedDevice> ScheduledDevices(int chip) const;

  // Its IDs are -2 if the driver does not say.
  api::SuperPod super_pod() const;
};

// Sorted bytewise, each once, and joined by commas.
std::string JoinSorted(std::vector<std::string> items);

// The SHA-256 of the JSON. ClusterD and jobs ignore content whose check code differs.
std::string CheckCode(const Json& content);

// Adds "levelList" to the description of a chip, if the chip has unified-bus addresses.
void AddAddressLevels(const api::Chip& chip, const std::string& node_ip, JsonObject& description);

}  // namespace npud::sync
