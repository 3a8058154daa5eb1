// Follows edits of the settings file. A bad one is reported and leaves the last good ones in force.
#pragma once

#include <optional>

#include "common/async/folder_watcher.h"
#include "common/settings/load.h"

namespace npud::supervisor {

class LiveSettings {
 public:
  // `on_change` runs when `settings` has been changed.
  LiveSettings(Loop& loop, settings::Invocation invocation, Settings& settings, Task on_change);

  void Reload();

  // Why the file, as it is now, is not fully applied; empty if it is.
  const std::string& problem() const { return problem_; }

 private:
  const settings::Invocation invocation_;
  Settings& settings_;
  const Task on_change_;
  std::string problem_;
  std::optional<FolderWatcher> watcher_;
};

}  // namespace npud::supervisor
