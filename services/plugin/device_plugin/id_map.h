// What each of kubelet's IDs stands for.
//
// Normally an ID stands for the device of that name. But a holding may pair an ID with another
// device: upstream allocated it, or kubelet overruled our preference. The displaced free IDs then
// stand for the devices left over, so that kubelet's count of healthy IDs stays the true one. The
// map follows from the holdings alone, and so is as durable as they are.
#pragma once

#include <map>

#include "common/npu/availability.h"
#include "protos/kubelet/device_plugin.pb.h"
#include "services/plugin/inventory/inventory.h"

namespace npud::plugin {

class IdMap {
 public:
  // `resource` must outlive the map.
  IdMap(const Resource& resource, const api::Holdings& holdings);

  // By the ID's position in the resource.
  const OfferedDevice& DeviceAt(size_t position) const {
    return resource_.devices[target_[position]];
  }
  bool HeldAt(size_t position) const { return held_[position]; }

  // `id` must be one of the resource's.
  const OfferedDevice& DeviceOf(const std::string& id) const {
    return DeviceAt(resource_.index.at(id));
  }

 private:
  const Resource& resource_;
  std::vector<size_t> target_;
  std::vector<bool> held_;
};

// By physical ID.
std::map<int, Availability> AssessChips(const api::Hardware& hardware,
                                        const api::Holdings& holdings);

// What kubelet is told, under the built-in names. An ID in use is unhealthy only for a fault.
// Passing the last list as `list` saves allocating thousands of entries anew.
v1beta1::DeviceList ListForKubelet(const Resource& resource, const api::Hardware& hardware,
                                   const api::Holdings& holdings, v1beta1::DeviceList list = {});

}  // namespace npud::plugin
