// What the other services have reported of the node. The engine writes it; the rest only read it.
#pragma once

#include "common/npu/custom_names.h"
#include "protos/cluster.pb.h"
#include "services/plugin/inventory/inventory.h"

namespace npud::plugin {

struct NodeState {
  const Settings& settings;
  // Empty until the monitor has reported.
  std::optional<Inventory> inventory;
  // For this node's family.
  CustomNames names;
  // The last pods that were current, whether or not they still are.
  api::ClusterState cluster;
};

}  // namespace npud::plugin
