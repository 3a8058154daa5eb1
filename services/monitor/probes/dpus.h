// The DPUs through which A5 chips reach the network, as the operator's file selects them in sysfs.
#pragma once

#include "common/driver/driver_paths.h"
#include "protos/hardware.pb.h"

namespace npud::monitor {

// `config` is the text of dpu-config.json. The states are left empty.
absl::StatusOr<api::Dpus> FindDpus(const Path& sys, std::string_view config,
                                   const std::vector<api::Chip>& chips);

// One that cannot be read is "down".
void ReadDpuStates(const Path& sys, api::Dpus& dpus);

}  // namespace npud::monitor
