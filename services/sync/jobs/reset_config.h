// The ConfigMaps through which a job takes part in its online recovery.
#pragma once

#include "protos/cluster.pb.h"
#include "services/sync/shared/node_state.h"

namespace npud::sync {

inline constexpr const char* kResetConfigPrefix = "reset-config-";
inline constexpr const char* kFaultConfigPrefix = "fault-config-";

// Whether the reset-config map has a reset.json that does not say "isolate".
bool AllowsRecovery(const Json& reset_config);

struct ResetConfigStep {
  // The map to write; null if it is to be left alone.
  Json update;
  // What the map says once that is done.
  api::RecoveryReceipt receipt;
  // The update starts the recovery, so fault-config is to be written first.
  bool starts = false;
};

// A map that says "isolate" is never written again. If another node is recovering the job, which
// cannot survive both, it is made to say so.
ResetConfigStep NextResetConfig(const Json& reset_config, const api::JobRecovery& recovery,
                                const std::string& node, int64_t unix_seconds);

JsonObject NextFaultConfig(const Json& fault_config, const api::JobRecovery& recovery,
                           int64_t unix_seconds);

}  // namespace npud::sync
