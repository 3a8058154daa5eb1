// Linux capabilities belong to threads, so call these before any other thread has started.
#pragma once

#include "common/base/status.h"

namespace npud::supervisor {

// Also for any program that this process runs.
absl::Status DropCapabilitiesPermanently();

// For this process alone: as root, a program that it runs gets them back, which is how the monitor
// gets them. Does nothing under no_new_privs, where they would be lost.
absl::Status DropCapabilitiesUntilExec();

}  // namespace npud::supervisor
