#include "common/kube/work_queue.h"

#include <algorithm>

#include "common/base/log.h"

namespace npud::kube {

WorkQueue::WorkQueue(Loop& loop, std::string purpose, Work work)
    : loop_(loop),
      purpose_(std::move(purpose)),
      work_(std::move(work)),
      next_(loop, [this] { RunNext(); }) {}

void WorkQueue::Add(const std::string& key) {
  const auto failure = failing_.find(key);
  if (failure != failing_.end() && failure->second.retry) return;
  if (std::ranges::find(waiting_, key) == waiting_.end()) waiting_.push_back(key);
  next_.Request();
}

Handle WorkQueue::Postpone(const std::string& key, Duration delay, Done done) {
  return loop_.After(delay, [this, key, done = std::move(done)] {
    Add(key);
    done(absl::OkStatus());
  });
}

void WorkQueue::RunNext() {
  if (running_ || waiting_.empty()) return;
  running_ = true;
  const std::string key = std::move(waiting_.front());
  waiting_.pop_front();
  current_ = work_(key, [this, key](const absl::Status& status) { Finish(key, status); });
  if (!current_) Finish(key, absl::OkStatus());
}

void WorkQueue::Finish(const std::string& key, const absl::Status& status) {
  running_ = false;
  next_.Request();
  if (status.ok()) {
    failing_.erase(key);
    return;
  }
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
