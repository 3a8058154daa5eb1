// Gathers the host's driver in DriverPaths::driver, a folder of symlinks.
//
// The dynamic loader cannot find the driver's libraries where they are: it follows no symlink as
// the host does, checks no owner, never looks again in a folder that was missing once, and would
// take the host's libc along with the UMDK libraries beside it. In the image, /usr/lib leads to the
// links, so the loader searches them after npud's own libraries.
#pragma once

#include "common/driver/driver_paths.h"

namespace npud {

// Call it before each attempt to load libdcmi.so. kNotFound if the host has none, and
// kPermissionDenied if it has none that is trusted.
absl::Status LinkDriver(const DriverPaths& paths);

}  // namespace npud
