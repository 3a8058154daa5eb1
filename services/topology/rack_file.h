// A5: the driver's description of the rack's wiring, copied to where network diagnosis reads it.
#pragma once

#include <optional>
#include <string_view>

#include "common/npu/host_files.h"
#include "protos/hardware.pb.h"

namespace npud::topology {

struct RackCopy {
  // In the driver's folder.
  Path source;
  Path target;

  bool operator==(const RackCopy&) const = default;
};

// Nothing on a node that has no such file, or without the setting.
std::optional<RackCopy> PlanRackCopy(const api::Board& board, const Settings& settings);

// Does nothing until the super-pod's folder exists, which another component creates. May
// block for ever on a network mount.
absl::Status Copy(const RackCopy& copy, const HostFiles& files);

// Leaves a file that is already right untouched, so that its readers see no change.
absl::Status WriteIfDifferent(const Path& path, std::string_view content);

}  // namespace npud::topology
