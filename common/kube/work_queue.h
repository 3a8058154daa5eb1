// Brings keys up to date one at a time. Repeats of a waiting key merge, a key added while it is
// being worked on runs again afterwards, and one that fails is retried with its own back-off.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "common/async/loop.h"
#include "common/base/status.h"
#include "common/kube/retry.h"

namespace npud::kube {

class WorkQueue {
 public:
  using Done = std::function<void(absl::Status)>;
  // Starts the work for a key, and calls `done` later. Returns nothing if there is none to do.
  using Work = std::function<std::optional<Handle>(const std::string& key, const Done& done)>;

  // `purpose` completes the warning "cannot ...", as in "annotate pod".
  WorkQueue(Loop& loop, std::string purpose, Work work);

  // Does not cut a back-off short, so a busy key cannot hammer a failing server.
  void Add(const std::string& key);

  // For Work to return: holds the queue for `delay`, then starts the key again.
  Handle Postpone(const std::string& key, Duration delay, Done done);

 private:
  struct Failure {
    Backoff backoff = ApiBackoff();
    std::optional<Handle> retry;
    absl::StatusCode code = absl::StatusCode::kOk;
  };

  void RunNext();
  void Finish(const std::string& key, const absl::Status& status);

  Loop& loop_;
  std::string purpose_;
  Work work_;
  std::deque<std::string> waiting_;
  std::map<std::string, Failure> failing_;
  bool running_ = false;
  std::optional<Handle> current_;
  Coalescer next_;
};

}  // namespace npud::kube
