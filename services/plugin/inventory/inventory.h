// The node's chips and the resources that they make, indexed for allocation.
#pragma once

#include <map>
#include <unordered_map>

#include "common/npu/devices.h"
#include "protos/holdings.pb.h"

namespace npud::plugin {

using Ids = std::vector<std::string>;

struct Resource {
  // Null if there is no such device.
  const OfferedDevice* Find(const std::string& id) const;
  // Whether a pod gets one real device for all its IDs, in place of one for each.
  bool pooled() const {
    return kind == OfferedDevice::Kind::kSoftShare || kind == OfferedDevice::Kind::kCore;
  }

  // Whether `offered` is `real`, or one of the IDs that make up its chip.
  bool StandsFor(const OfferedDevice& offered, const api::Device& real) const {
    return offered.chip == real.chip() && (pooled() || offered.id == real.name());
  }

  std::string type;
  OfferedDevice::Kind kind;
  std::vector<OfferedDevice> devices;
  std::unordered_map<std::string, size_t> index;  // by ID
};

struct Inventory {
  static absl::StatusOr<Inventory> Of(api::Hardware hardware, const Settings& settings);

  api::Family family() const { return hardware.board().family(); }
  // Null if there is no such resource.
  const Resource* Find(const std::string& type) const;

  // Takes `newer` as the hardware, unless more than the chips' health has changed.
  bool UpdateHealth(const api::Hardware& newer);
  bool SameDevices(const Inventory& other) const;

  api::Hardware hardware;
  std::map<std::string, Resource> resources;  // by type
};

api::Holding NewHolding(const std::string& type, const Ids& kubelet_ids);

// As a holding names it.
api::Device RealDevice(const OfferedDevice& device);
api::Device WholeChip(api::Family family, int chip);

}  // namespace npud::plugin
