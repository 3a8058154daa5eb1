// What everything that sync publishes is made from.
#pragma once

#include <string>
#include <vector>

#include "common/base/json.h"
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

struct View {
  const Settings& settings;
  CustomNames names;
  // The last snapshot that said anything about chips, and the devices that are made of them.
  api::Hardware hardware;
  std::vector<OfferedDevice> devices;
  api::Holdings holdings;

  // Until then nothing is published: what is there already is better than a guess.
  bool knows_hardware() const { return !hardware.chips().empty(); }
  const FamilyTraits& traits() const { return TraitsOf(hardware); }

  std::string PublicChipName(int chip) const;

  // A chip's devices as the scheduler knows them. Soft shares and cores are kubelet's alone, so
  // there it is the chip itself.
  std::vector<OfferedDevice> ScheduledDevices(int chip) const;

  // Its IDs are -2 if the driver does not say.
  api::SuperPod super_pod() const;
};

// Sorted bytewise, each once, and joined by commas.
std::string JoinSorted(std::vector<std::string> items);

// Adds A5's "levelList" to the description of a chip, if the chip has such addresses.
void AddAddressLevels(const api::Chip& chip, const std::string& node_ip, JsonObject& description);

}  // namespace npud::sync
