#include "services/supervisor/node_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace npud::supervisor {

void NodeLock::Acquire(const Worker::Done& done) {
  absl::Status status = MakeDirectories(path().parent_path());
  if (status.ok()) {
    file_ = Fd(open(path().c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    if (!file_) status = ErrnoError("cannot open " + path().string());
  }
  const auto finish = [this, done](const absl::Status& locked) {
    if (locked.ok()) RecordHolder();
    done(locked.ok() ? locked : WithContext("stateDirectory", locked));
  };
  if (!status.ok() || flock(file_.get(), LOCK_EX | LOCK_NB) == 0) {
    finish(status);
    return;
  }
  log::Warning("{}", WaitingFor());
  waiter_.Run(
      [fd = file_.get()] {
        return TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) == 0 ? absl::OkStatus()
                                                           : ErrnoError("cannot lock");
      },
      finish);
}

void NodeLock::RecordHolder() {
  held_ = true;
  const auto& node = settings_.node;
  const std::string holder = node.pod_name.empty()
                                 ? fmt::format("process {}", getpid())
                                 : fmt::format("pod {}/{}", node.pod_namespace, node.pod_name);
  // The name only serves a waiting suite's message, so a full disk must not stop the start.
  if (ftruncate(file_.get(), 0) != 0 || write(file_.get(), holder.data(), holder.size()) < 0) {
    log::Warning("{}", ErrnoError("cannot write " + path().string()));
  }
}

std::string NodeLock::WaitingFor() const {
  if (held_) return "";
  return fmt::format("another npud ({}) serves this node; waiting for it to let go of {}",
                     ReadFile(path(), 1024).value_or("unknown"), path().string());
}

}  // namespace npud::supervisor
