#include "common/kube/work_queue.h"

#include <algorithm>

#include "common/base/log.h"

namespace npud::kube {

void WorkQueue::Add(const std::string& key) {
  const auto failure = failing_.find(key);
  if (failure != failing_.end() && failure->second.retry) return;
  if (std::ranges::find(waiting_, key) == waiting_.end()) waiting_.push_back(key);
  start_.Request();
}

Async<> WorkQueue::Drain() {
  while (!waiting_.empty()) {
    const std::string key = std::move(waiting_.front());
    waiting_.pop_front();
    const absl::Status status = co_await work_(key);
    if (status.ok()) {
      failing_.erase(key);
    } else {
      RetryLater(key, status);
    }
  }
}

void WorkQueue::RetryLater(const std::string& key, const absl::Status& status) {
  std::erase(waiting_, key);
  Failure& failure = failing_[key];
  // Losing a race with another writer is normal.
  if (std::exchange(failure.code, status.code()) != status.code() && !absl::IsAborted(status) &&
      !absl::IsAlreadyExists(status)) {
    log::Warning("cannot {} {}, and will keep trying: {}", purpose_, key, status);
  }
  failure.retry = loop_.After(failure.backoff.Next(), [this, key] {
    failing_.at(key).retry.reset();
    Add(key);
  });
}

}  // namespace npud::kube
