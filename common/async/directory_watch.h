// Tells when an entry of a folder is created, removed, renamed or written.
#pragma once

#include <functional>
#include <string_view>

#include "common/async/loop.h"
#include "common/base/files.h"

namespace npud {

// `on_change` gets the entry's name, or an empty one if changes were lost or the folder itself is
// gone. Fails if the folder is missing or the host has run out of inotify instances, so a caller
// that must not miss a change also checks now and then.
absl::StatusOr<Handle> WatchDirectory(Loop& loop, const Path& directory,
                                      std::function<void(std::string_view name)> on_change);

}  // namespace npud
