// A thread for calls that may never return, with a deadline on each.
//
//   lane.Run("poll", 5s, [=] { return PollChip(...); }, [this](std::optional<PollResult> result)
//   {});
//
// Jobs run one at a time, in order, and must own what they use. `done` runs on the loop, with
// nothing if the job is overdue. Until an overdue job returns, later ones fail at once, so stuck
// threads do not pile up.
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "common/metrics.h"
#include "common/worker.h"

namespace npud::monitor {

class Lane {
 public:
  using Timeout = std::optional<Duration>;

  Lane(Loop& loop, Metrics& metrics) : loop_(loop), metrics_(metrics) {}
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  // `name` labels the job's time in a metric.
  template <typename Job, typename Done>
  void Run(const char* name, Timeout timeout, Job job, Done done) {
    using Result = std::optional<std::invoke_result_t<Job>>;
    auto result = std::make_shared<Result>();
    Enqueue({name, timeout, [result, job = std::move(job)]() mutable { *result = job(); },
             [result, done = std::move(done)](bool in_time) {
               done(in_time ? std::move(*result) : Result());
             }});
  }

  bool idle() const { return !running_; }
  bool stuck() const { return stuck_; }

 private:
  struct Entry {
    const char* name;
    Timeout timeout;
    Task job;
    std::function<void(bool in_time)> done;
  };

  void Enqueue(Entry entry);
  void StartNext();
  void FailAll();

  Loop& loop_;
  Metrics& metrics_;
  // The first is running, unless the lane is stuck.
  std::deque<Entry> queue_;
  bool running_ = false;
  bool stuck_ = false;
  Handle deadline_;
  // Lanes end only with the process, which stuck calls must not delay.
  Worker worker_{loop_, /*patience=*/0ms};
};

// Runs a chore that takes time, never twice at once. Requests meanwhile become one more run.
class Chore {
 public:
  // `start` must lead to a call of Done.
  explicit Chore(Task start) : start_(std::move(start)) {}

  void Request() {
    if (std::exchange(running_, true)) {
      again_ = true;
    } else {
      start_();
    }
  }

  void Done() {
    running_ = false;
    if (std::exchange(again_, false)) Request();
  }

 private:
  Task start_;
  bool running_ = false;
  bool again_ = false;
};

}  // namespace npud::monitor
