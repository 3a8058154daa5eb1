// The jobs that run on a chip's own thread, each a few blocking driver calls.
#pragma once

#include "services/monitor/core/hang_detector.h"
#include "services/monitor/core/world.h"
#include "services/monitor/driver/identity.h"

namespace npud::monitor {

struct PollPlan {
  bool read_identity = false;
  bool close_look = false;
};

struct PollResult {
  Reading reading;
  Identity identity;
  // The plan asked for the identity, and it was read.
  bool identified = false;
};

PollResult PollChip(const Dcmi& driver, const Host& host, Identity identity, PollPlan plan);

// All but the traffic, which takes hccn_tool.
Activity SampleActivity(const Dcmi& driver, const Host& host, const api::Chip& chip);

// Both leave the chip's vNPUs, as they are afterwards, in `identity`.
absl::StatusOr<api::Vnpu> CreateVnpu(const Dcmi& driver, const api::CreateVnpuRequest& request,
                                     Identity& identity);
absl::Status DestroyVnpu(const Dcmi& driver, uint32_t id, Identity& identity);

absl::Status ResetChip(const Dcmi& driver, const api::Chip& chip, state::Reset::Means means);

}  // namespace npud::monitor
