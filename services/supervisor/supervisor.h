// The entry point of the pod: keeps the services running, and serves their health and metrics.
#pragma once

#include "common/service/service.h"
#include "common/settings/load.h"

namespace npud::supervisor {

// Runs until a signal ends it. `services` are stopped in the reverse of their order. `settings`
// came from `invocation`, which is read again when its file changes.
absl::Status Supervise(const settings::Invocation& invocation, Settings settings,
                       const std::vector<ServiceEntry>& services);

}  // namespace npud::supervisor
