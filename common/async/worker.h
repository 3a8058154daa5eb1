// A thread for work that may block, such as disk writes, so that the loop never does.
//
//   worker.Run([=] { return ReplaceFile(path, text); }, [this](absl::Status status) { ... });
//
// Jobs run one at a time, in order. The thread starts with the first and is never joined, because a
// hung mount must not hold up an exit, so a job must own what it uses. `done` runs on the loop,
// unless the worker has been destroyed.
#pragma once

#include <memory>

#include "common/async/loop.h"
#include "common/base/status.h"

namespace npud {

class Worker {
 public:
  using Job = std::function<absl::Status()>;
  using Done = std::function<void(const absl::Status&)>;

  explicit Worker(Loop& loop, Duration patience = 1s) : loop_(loop), patience_(patience) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  // Drops the jobs that have not started, and gives the running one `patience` to end.
  ~Worker();

  void Run(Job job, Done done);

 private:
  struct Queue;

  Loop& loop_;
  Duration patience_;
  std::shared_ptr<Queue> queue_;
};

}  // namespace npud
