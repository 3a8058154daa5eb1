#include "common/async/directory_watch.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <memory>

namespace npud {

absl::StatusOr<Handle> WatchDirectory(Loop& loop, const Path& directory,
                                      std::function<void(std::string_view)> on_change) {
  struct Watch {
    Fd inotify{inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
    Handle readable;
    bool cancelled = false;
  };
  constexpr uint32_t kChanges = IN_CREATE | IN_DELETE | IN_MOVE | IN_CLOSE_WRITE | IN_DELETE_SELF;
  auto watch = std::make_shared<Watch>();
  if (!watch->inotify || inotify_add_watch(watch->inotify.get(), directory.c_str(), kChanges) < 0) {
    return ErrnoError("cannot watch " + directory.string());
  }
  watch->readable = loop.OnReadable(watch->inotify.get(), [watch,
                                                           on_change = std::move(on_change)] {
    alignas(inotify_event) std::array<char, 4096> buffer{};
    for (ssize_t size = 0; (size = read(watch->inotify.get(), buffer.data(), buffer.size())) > 0;) {
      for (size_t at = 0; std::cmp_less(at, size) && !watch->cancelled;) {
        const auto* event = reinterpret_cast<const inotify_event*>(&buffer.at(at));
        at += sizeof(inotify_event) + event->len;
        on_change(event->len > 0 ? event->name : "");
      }
    }
  });
  return Handle([watch] {
    watch->cancelled = true;
    watch->readable.Cancel();
  });
}

}  // namespace npud
