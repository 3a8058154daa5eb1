// The Container Device Interface: a file that tells the container runtime what each device needs.
#pragma once

#include "services/plugin/inventory/inventory.h"
#include "services/plugin/provision/pod_mounts.h"

namespace npud::plugin {

// Refuses a runtime that would start the pod without its devices and say nothing. `runtime` is as
// the Node reports it, such as "containerd://1.7.24".
absl::Status CheckRuntimeSupportsCdi(std::string_view runtime);

// Replaces npud's specification, unless it is right already.
absl::Status WriteCdiSpecification(const Inventory& inventory, const Settings& settings,
                                   PodMounts& mounts);

}  // namespace npud::plugin
