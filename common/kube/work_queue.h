// Brings keys up to date one at a time. Repeats of a waiting key merge, a key added while it is
// being worked on runs again afterwards, and one that fails is retried with its own back-off.
#pragma once

#include <deque>
#include <map>

#include "common/base/status.h"
#include "common/kube/rate_limiter.h"

namespace npud::kube {

class WorkQueue {
 public:
  // `key` lasts until the work has ended.
  using Work = std::function<Async<absl::Status>(const std::string& key)>;

  // `purpose` completes the warning "cannot ...", as in "annotate pod".
  WorkQueue(Loop& loop, std::string purpose, Work work)
      : loop_(loop), purpose_(std::move(purpose)), work_(std::move(work)) {}

  // The work never starts inside this call. It does not cut a back-off short either, so a busy key
  // cannot hammer a failing server.
  void Add(const std::string& key);

 private:
  struct Failure {
    Backoff backoff = ApiBackoff();
    std::optional<Handle> retry;
    absl::StatusCode code = absl::StatusCode::kOk;
  };

  Async<> Drain();
  void RetryLater(const std::string& key, const absl::Status& status);

  Loop& loop_;
  std::string purpose_;
  Work work_;
  std::deque<std::string> waiting_;
  std::map<std::string, Failure> failing_;
  SingleFlight drain_{loop_, [this] { return Drain(); }};
  Coalescer start_{loop_, [this] { drain_.Request(); }};
};

}  // namespace npud::kube
