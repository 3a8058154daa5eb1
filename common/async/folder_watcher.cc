#include "common/async/folder_watcher.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>

namespace npud {

FolderWatcher::FolderWatcher(Loop& loop, Path folder, Options options, Task on_change)
    : loop_(loop),
      folder_(std::move(folder)),
      options_(std::move(options)),
      on_change_(std::move(on_change)) {
  Watch();
}

void FolderWatcher::Watch() {
  constexpr uint32_t kChanges = IN_CREATE | IN_DELETE | IN_MOVE | IN_CLOSE_WRITE | IN_DELETE_SELF;
  wakeup_.Cancel();
  if (!inotify_) inotify_ = Fd(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  const bool watching =
      inotify_ && inotify_add_watch(inotify_.get(), folder_.c_str(), kChanges) >= 0;
  status_ = watching ? absl::OkStatus() : ErrnoError("cannot watch " + folder_.string());
  wakeup_ = watching ? loop_.OnReadable(inotify_.get(), [this] { ReadEvents(); })
                     : loop_.After(1s, [this] {
                         Watch();
                         on_change_();
                       });
}

void FolderWatcher::ReadEvents() {
  bool changed = false;
  bool lost = false;  // events, or the folder itself
  alignas(inotify_event) std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(inotify_.get(), buffer.data(), buffer.size())) > 0;) {
    for (size_t at = 0; std::cmp_less(at, size);) {
      const auto* event = reinterpret_cast<const inotify_event*>(&buffer.at(at));
      at += sizeof(inotify_event) + event->len;
      lost |= event->len == 0;
      changed |= lost || !options_.filter || options_.filter(event->name);
    }
  }
  if (lost) Watch();
  if (changed) debounce_ = loop_.After(options_.debounce, on_change_);
}

}  // namespace npud
