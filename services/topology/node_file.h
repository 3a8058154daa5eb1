// The file that describes the node's chips to launchers. docs/topology.md is its reference.
#pragma once

#include <string>

#include "protos/hardware.pb.h"

namespace npud::topology {

// Holds nothing that changes with faults or allocations.
std::string NodeFile(const api::Hardware& hardware, const std::string& node_name);

}  // namespace npud::topology
