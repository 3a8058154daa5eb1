#include "common/driver/call_queue.h"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace npud {
namespace {

constexpr Histogram kJobSeconds{"npud_driver_job_seconds",
                                "Time that a poll or another job spent in the driver."};

// What a job's thread and the loop share.
struct Progress {
  std::mutex mutex;
  std::condition_variable turn_given;
  bool has_turn = false;
  bool wants_turn = false;
  Instant call_began;
  Duration slow_after = kSlowRead;
  // For the job's thread.
  Task ask_for_turn;
};

thread_local Progress* own_progress = nullptr;

bool Overlap(const std::vector<int>& a, const std::vector<int>& b) {
  return std::ranges::find_first_of(a, b) != a.end();
}

}  // namespace

struct CallQueue::Running {
  Request request;
  std::unique_ptr<Worker> thread;
  std::shared_ptr<Progress> progress = std::make_shared<Progress>();
  Instant started = SteadyClock::now();
  bool stuck = false;
  Handle check;
};

CallQueue::CallQueue(Loop& loop, Metrics& metrics, Duration timeout)
    : loop_(loop), metrics_(metrics), timeout_(timeout) {}

CallQueue::~CallQueue() = default;

void CallQueue::BeforeCall(Duration slow_after) {
  if (!own_progress) return;
  Progress& own = *own_progress;
  std::unique_lock lock(own.mutex);
  if (!own.has_turn) {
    own.wants_turn = true;
    own.ask_for_turn();
    own.turn_given.wait(lock, [&] { return own.has_turn; });
  }
  own.call_began = SteadyClock::now();
  own.slow_after = slow_after;
}

size_t CallQueue::stuck_calls() const { return std::ranges::count_if(running_, &Running::stuck); }

void CallQueue::Enqueue(Request request) {
  waiting_.push_back(std::move(request));
  if (stuck_calls() > 0) fail_stuck_.Request();
  Dispatch();
}

void CallQueue::Dispatch() {
  if (turn_) return;
  std::vector<int> taken;
  for (Running& job : running_) {
    if (std::unique_lock lock(job.progress->mutex); job.progress->wants_turn) {
      lock.unlock();
      GiveTurn(job);
      return;
    }
    std::ranges::copy(job.request.options.keys, std::back_inserter(taken));
  }
  for (auto next = waiting_.begin(); next != waiting_.end(); ++next) {
    if (!Overlap(next->options.keys, taken)) {
      Start(std::move(*next));
      waiting_.erase(next);
      return;
    }
    // Or a reset could wait for ever behind the polls of its group.
    std::ranges::copy(next->options.keys, std::back_inserter(taken));
  }
}

void CallQueue::Start(Request request) {
  // A queue ends only with the process, which a stuck call must not delay.
  if (!spare_thread_) spare_thread_ = std::make_unique<Worker>(loop_, /*patience=*/0ms);
  Running& job = running_.emplace_back(std::move(request), std::move(spare_thread_));
  job.progress->ask_for_turn = [post = loop_.poster(), queue = std::weak_ptr(self_)] {
    post([queue] {
      if (const auto alive = queue.lock()) (*alive)->Dispatch();
    });
  };
  GiveTurn(job);
  job.thread->Run(
      [progress = job.progress, work = std::move(job.request.job)] {
        own_progress = progress.get();
        work();
        return absl::OkStatus();
      },
      [this, &job](const absl::Status&) { Finish(job); });
}

void CallQueue::GiveTurn(Running& job) {
  turn_ = &job;
  job.stuck = false;
  job.check = loop_.After(kSlowRead, [this, &job] { Check(job); });
  const std::scoped_lock lock(job.progress->mutex);
  job.progress->has_turn = true;
  job.progress->wants_turn = false;
  job.progress->call_began = SteadyClock::now();
  job.progress->turn_given.notify_one();
}

void CallQueue::Check(Running& job) {
  Progress& progress = *job.progress;
  std::unique_lock lock(progress.mutex);
  if (progress.wants_turn) return;
  const auto taken = std::chrono::floor<Duration>(SteadyClock::now() - progress.call_began);
  const bool slow = taken >= progress.slow_after && std::exchange(progress.has_turn, false);
  // The job's next call may be of a quicker kind.
  Duration next = progress.has_turn ? std::min(progress.slow_after - taken, kSlowRead) : 24h;
  const Duration deadline = std::max(timeout_, progress.slow_after);
  lock.unlock();

  job.stuck = taken >= deadline;
  if (!job.stuck) next = std::min(next, deadline - taken);
  job.check = loop_.After(next, [this, &job] { Check(job); });
  if (slow) turn_ = nullptr;
  if (slow && job.request.options.on_slow) job.request.options.on_slow();
  FailStuck();
}

void CallQueue::Finish(Running& job) {
  const Request request = std::move(job.request);
  metrics_.Observe(kJobSeconds, {{"kind", request.options.name}}, SecondsSince(job.started));
  if (turn_ == &job) turn_ = nullptr;
  spare_thread_ = std::move(job.thread);
  running_.remove_if([&](const Running& each) { return &each == &job; });
  Dispatch();
  if (request.done) request.done(absl::OkStatus());
}

void CallQueue::FailStuck() {
  std::vector<Worker::Done> failed;
  for (Running& job : running_) {
    if (!job.stuck) continue;
    Options& options = job.request.options;
    Worker::Done& listener = options.await_result ? options.on_stuck : job.request.done;
    if (listener) failed.push_back(std::exchange(listener, nullptr));
    std::erase_if(waiting_, [&](const Request& request) {
      const bool blocked = Overlap(request.options.keys, options.keys);
      if (blocked) failed.push_back(request.done);
      return blocked;
    });
  }
  Dispatch();
  for (const Worker::Done& done : failed) {
    done(absl::DeadlineExceededError(
        fmt::format("a driver call has not returned within {} ms", timeout_.count())));
  }
}

}  // namespace npud
