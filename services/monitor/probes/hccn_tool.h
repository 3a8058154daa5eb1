// What only the driver's hccn_tool can tell of a chip's network. Each call runs it and blocks.
// A run that fails is an error, never a link that is down.
#pragma once

#include "common/driver/driver_paths.h"
#include "services/monitor/faults/ports.h"
#include "services/monitor/probes/identity.h"

namespace npud::monitor {

// kNotFound on a node without the tool.
absl::StatusOr<Ports> ReadPorts(const DriverPaths& paths, const Identity& identity);

// A running total of what the chip has sent and received, in packets or flits.
absl::StatusOr<double> ReadTraffic(const DriverPaths& paths, const Identity& identity);

}  // namespace npud::monitor
