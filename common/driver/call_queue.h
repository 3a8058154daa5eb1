// Runs jobs of blocking driver calls off the loop, one call at a time, as the vendor requires.
//
//   const auto reading = co_await queue.Run({"poll", {chip}}, [=] { return ReadFaults(...); });
//
// Jobs run in order. The one exception keeps a hung chip from stalling the rest: once a call has
// taken far longer than its kind should, it is slow, and jobs that share none of its keys go on
// beside it on another thread. Once it has also taken `timeout` it is stuck, and its job and all
// that need one of its keys fail until it returns, so threads do not pile up.
#pragma once

#include <list>
#include <memory>
#include <vector>

#include "common/async/coroutine.h"
#include "common/async/worker.h"
#include "common/service/metrics.h"

namespace npud {

// After this long, a call of each kind is slow.
inline constexpr Duration kSlowRead = 200ms;
inline constexpr Duration kSlowProgram = 1s;
inline constexpr Duration kSlowChange = 2s;
// The driver sleeps for about 7 s in an in-band reset, and for 20 s or more in an out-of-band one.
inline constexpr Duration kSlowReset = 15s;
inline constexpr Duration kSlowOutOfBandReset = 60s;

class CallQueue {
 public:
  // A chip's key is its physical ID. These are the others.
  enum Key { kLibrary = -1, kVnpuConfig = -2, kSwitches = -3, kDpus = -4 };

  struct Options {
    // Labels the job's time in a metric.
    const char* name;
    // What the job needs to itself.
    std::vector<int> keys;
    // Runs on the loop when one of its calls becomes slow.
    Task on_slow;
    // Once it has started, its real result is awaited, however late.
    bool await_result = false;
    // With await_result: runs on the loop, with the error that would have been the result.
    Worker::Done on_stuck;
  };

  CallQueue(Loop& loop, Metrics& metrics, Duration timeout);
  CallQueue(const CallQueue&) = delete;
  CallQueue& operator=(const CallQueue&) = delete;
  ~CallQueue();

  // `job` must own what it uses, and return a Status or StatusOr. The result is that, or
  // kDeadlineExceeded.
  template <typename Job, typename Result = std::invoke_result_t<Job>>
  Async<Result> Run(Options options, Job job) {
    const auto result = std::make_shared<Result>();
    const absl::Status timing = co_await Await<absl::Status>([&](const auto& done) {
      Enqueue({std::move(options), [result, job]() mutable { *result = job(); }, done});
    });
    co_return timing.ok() ? std::move(*result) : Result(timing);
  }

  // A job calls this before each blocking call. If others have gone on beside it, this waits for
  // its turn. Outside a job it does nothing.
  static void BeforeCall(Duration slow_after);

  size_t stuck_calls() const;

 private:
  struct Request {
    Options options;
    Task job;
    Worker::Done done;
  };
  struct Running;

  void Enqueue(Request request);
  void Dispatch();
  void Start(Request request);
  void GiveTurn(Running& job);
  void Check(Running& job);
  void Finish(Running& job);
  void FailStuck();

  Loop& loop_;
  Metrics& metrics_;
  Duration timeout_;
  std::list<Request> waiting_;
  std::list<Running> running_;
  // The one job that may make calls.
  Running* turn_ = nullptr;
  std::unique_ptr<Worker> spare_thread_;
  // For tasks that other threads post, which may outlive the queue.
  std::shared_ptr<CallQueue*> self_ = std::make_shared<CallQueue*>(this);
  Coalescer fail_stuck_{loop_, [this] { FailStuck(); }};
};

}  // namespace npud
