// What the watchers need in order to call the driver. All of it outlives them.
#pragma once

#include "common/driver/dcmi.h"
#include "common/driver/driver_paths.h"

namespace npud::monitor {

struct DriverAccess {
  Dcmi dcmi;
  // Shared with jobs, which may outlive everything.
  std::shared_ptr<const DriverPaths> paths;
  CallQueue& calls;
  // For hccn_tool, which is a process of its own.
  CallQueue& programs;
};

}  // namespace npud::monitor
