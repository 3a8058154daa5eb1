// Linux capabilities belong to threads, so call these before any other thread has started.
#pragma once

#include "common/base/status.h"

namespace npud::supervisor {

// For good, also for any program that this process runs.
absl::Status RenounceCapabilities();

// For this process alone: as root, a program that it runs gets them back. That is how the monitor
// comes by its own.
absl::Status PutCapabilitiesAside();

}  // namespace npud::supervisor
