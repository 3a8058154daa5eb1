// What the watchers need in order to call the driver. All of it outlives them.
#pragma once

#include "common/driver/dcmi.h"
#include "common/driver/driver_paths.h"

namespace npud::monitor {

struct DriverAccess {
  Loop& loop;
  Dcmi dcmi;
  // Shared with jobs, which may outlive everything.
  std::shared_ptr<const DriverPaths> paths;
  CallQueue& calls;
  // For hccn_tool, which is a process of its own.
  CallQueue& programs;

  // Runs `job(dcmi, paths)` in the queue of driver calls.
  template <typename Job>
  auto Call(CallQueue::Options options, Job job) const {
    return calls.Run(std::move(options), [job = std::move(job), driver = dcmi,
                                          files = paths]() mutable { return job(driver, *files); });
  }
};

}  // namespace npud::monitor
