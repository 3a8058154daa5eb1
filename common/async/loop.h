// The event loop that owns a service's state: Asio behind an interface that is cheap to include.
//
// Every callback runs on the thread that runs the loop, and never from inside the call that set it
// up. Only Post and Stop may be called from other threads. The loop must outlive its handles.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "common/async/handle.h"
#include "common/base/clock.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace npud {

// Where a loop gets the time and its timers. A test gives it one that it turns by hand.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Instant Now() const = 0;
  virtual Handle After(Duration delay, Task task) = 0;
};

class Loop {
 public:
  // Without a clock, which must outlive it, the loop runs on the steady clock.
  explicit Loop(Clock* clock = nullptr);
  ~Loop();

  // Runs callbacks until Stop.
  void Run();
  void Stop();

  // Runs callbacks until `done` holds, checking after each. False if the real time ran out.
  bool RunUntil(const std::function<bool()>& done, Duration timeout);

  void Post(Task task);
  // A Post for threads that may outlive the loop. Once it is gone, their tasks are dropped.
  std::function<void(Task)> poster() const;

  Instant now() const { return clock_ ? clock_->Now() : SteadyClock::now(); }
  Handle After(Duration delay, Task task);
  // The first call comes after one period.
  Handle Every(Duration period, Task task);
  // Calls `task` when `fd` becomes readable; it must read all there is. `fd` stays the caller's.
  Handle OnReadable(int fd, Task task);
  Handle OnSignals(const std::vector<int>& signals, std::function<void(int)> handler);

  boost::asio::io_context& context() { return *context_; }

 private:
  struct Inbox;

  Clock* clock_;
  std::unique_ptr<boost::asio::io_context> context_;
  std::shared_ptr<Inbox> inbox_;
};

// Merges many requests into one run of a task, after the callbacks that are already queued.
class Coalescer {
 public:
  Coalescer(Loop& loop, Task task) : loop_(loop), task_(std::move(task)) {}
  void Request();

 private:
  Loop& loop_;
  Task task_;
  std::shared_ptr<bool> queued_ = std::make_shared<bool>(false);
};

}  // namespace npud
