// Flows of several steps, as Asio coroutines on the loop.
//
//   Async<> Writer::Write() {
//     co_await Await<absl::Status>([&](const auto& done) { return api_.Put(object_, done); });
//     co_await Sleep(loop_, 1s);
//   }
//   writing_ = Spawn(loop_, Write());
//
// Dropping the handle ends the flow where it waits: it is never resumed, so it may use the object
// that holds its handle. Its locals are destroyed a little later, so they must not.
#pragma once

#include <boost/asio/awaitable.hpp>
#include <list>
#include <optional>

#include "common/async/loop.h"

namespace npud {

template <typename Result = void>
using Async = boost::asio::awaitable<Result>;

// From a callback of the loop, the flow runs at once, up to its first wait.
Handle Spawn(Loop& loop, Async<> flow);

// Waits until the task that `start` is given is called, which must be on the loop and not from
// inside `start`. The handle that `start` returns is dropped when the wait ends.
Async<> Suspend(std::function<Handle(Task resume)> start);

// The same for a callback with a result. `start` may return a handle or nothing.
template <typename Result, typename Start>
Async<Result> Await(Start start) {
  const auto result = std::make_shared<std::optional<Result>>();
  co_await Suspend([&](Task resume) {
    const std::function<void(Result)> done = [result, resume = std::move(resume)](Result value) {
      result->emplace(std::move(value));
      resume();
    };
    if constexpr (std::is_void_v<decltype(start(done))>) {
      start(done);
      return Handle();
    } else {
      return start(done);
    }
  });
  co_return *std::move(*result);
}

Async<> Sleep(Loop& loop, Duration delay);

// Owns any number of flows, each until it ends.
class TaskGroup {
 public:
  explicit TaskGroup(Loop& loop) : loop_(loop) {}
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;

  void Spawn(Async<> flow);
  // Gives the flow's result to `done`, such as the reply to a call.
  template <typename Result>
  void Spawn(Async<Result> flow, std::type_identity_t<std::function<void(Result)>> done) {
    Spawn(Deliver(std::move(flow), std::move(done)));
  }

 private:
  template <typename Result>
  static Async<> Deliver(Async<Result> flow, std::function<void(Result)> done) {
    done(co_await std::move(flow));
  }

  struct Flow {
    Handle handle;
    bool ended = false;
  };
  static Async<> Track(Async<> flow, bool& ended);

  Loop& loop_;
  std::list<Flow> flows_;
};

// Runs a flow on request, never twice at once. Requests meanwhile become one more run.
class SingleFlight {
 public:
  SingleFlight(Loop& loop, std::function<Async<>()> flow) : loop_(loop), flow_(std::move(flow)) {}
  SingleFlight(const SingleFlight&) = delete;
  SingleFlight& operator=(const SingleFlight&) = delete;

  void Request();
  // Ends the run under way, and starts another at once. Not from inside the flow.
  void Restart();
  bool running() const { return running_; }

 private:
  Async<> Run();

  Loop& loop_;
  std::function<Async<>()> flow_;
  bool requested_ = false;
  bool running_ = false;
  Handle handle_;
};

}  // namespace npud
