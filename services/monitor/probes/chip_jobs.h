// Jobs for the CallQueue, each a few blocking calls about one chip.
#pragma once

#include "services/monitor/faults/hang_detector.h"
#include "services/monitor/probes/identity.h"
#include "services/monitor/state/monitor_state.h"

namespace npud::monitor {

absl::StatusOr<Reading> ReadFaults(const Dcmi& driver, const api::Chip& chip);

ResetProbe ProbeForReset(const Dcmi& driver, const DriverPaths& paths, const api::Chip& chip);

// All but the traffic, which takes hccn_tool.
Activity SampleActivity(const Dcmi& driver, const DriverPaths& paths, const api::Chip& chip);

// Both leave the chip's vNPUs, as they are afterwards, in `identity`.
absl::StatusOr<api::Vnpu> CreateVnpu(const Dcmi& driver, const DriverPaths& paths,
                                     const api::CreateVnpuRequest& request, Identity& identity);
absl::Status DestroyVnpu(const Dcmi& driver, const DriverPaths& paths, uint32_t id,
                         Identity& identity);

absl::Status ResetChip(const Dcmi& driver, const api::Chip& chip, stored::Reset::Means means);

}  // namespace npud::monitor
