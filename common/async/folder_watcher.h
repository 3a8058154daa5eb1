// Tells when an entry of a folder is created, removed, renamed or written. While the folder is
// missing, or the host has run out of inotify instances, it reports a change every second instead.
#pragma once

#include "common/async/loop.h"
#include "common/base/files.h"

namespace npud {

class FolderWatcher {
 public:
  struct Options {
    // Which entries matter. All of them if null.
    std::function<bool(std::string_view name)> filter;
    // Reports a change only once the folder has been quiet for this long.
    Duration debounce = 0ms;
  };
  // An editor saves in several steps, and the first may leave the file empty or missing.
  static constexpr Duration kTimeToSave = 100ms;

  FolderWatcher(Loop& loop, Path folder, Options options, Task on_change);
  FolderWatcher(const FolderWatcher&) = delete;
  FolderWatcher& operator=(const FolderWatcher&) = delete;

  // Why it is polling, if it is.
  const absl::Status& status() const { return status_; }

 private:
  void Watch();
  void ReadEvents();

  Loop& loop_;
  Path folder_;
  Options options_;
  Task on_change_;
  absl::Status status_;
  Fd inotify_;
  Handle wakeup_;
  Handle debounce_;
};

}  // namespace npud
