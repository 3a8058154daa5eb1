// Works out the real devices of a container that kubelet lists and the ledger lacks: upstream
// allocated it, or the state file was lost.
#pragma once

#include "services/plugin/inventory/inventory.h"
#include "services/plugin/inventory/pods.h"

namespace npud::plugin {

// Replaces the holding's devices. Without `pod`, or with one whose annotations do not fit what
// kubelet lists, each ID stands for itself.
void InferDevices(const api::Pod* pod, const Listing& listing, const Inventory& inventory,
                  const Settings& settings, api::Holding& holding);

}  // namespace npud::plugin
