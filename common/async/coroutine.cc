#include "common/async/coroutine.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace npud {
namespace {

namespace asio = boost::asio;

struct Cancellation {
  asio::cancellation_signal signal;
  bool requested = false;
  bool started = false;
};

// Not bind_cancellation_slot, through which a cancellation from outside the loop would be queued.
struct OnEnd {
  using cancellation_slot_type = asio::cancellation_slot;
  cancellation_slot_type get_cancellation_slot() const { return cancellation->signal.slot(); }

  void operator()(const std::exception_ptr& error) const {
    if (error) std::rethrow_exception(error);
  }

  std::shared_ptr<Cancellation> cancellation;
};

// co_spawn waits before and after the flow, and lets a cancellation there escape from the loop as
// an exception. So only the flow itself may see one.
Async<> UnlessCancelled(std::shared_ptr<Cancellation> cancellation, Async<> flow) {
  if (cancellation->requested) co_return;
  cancellation->started = true;
  try {
    co_await std::move(flow);
  } catch (const boost::system::system_error&) {
    // A flow that drops its own handle gets this from its next wait.
    if (!cancellation->requested) throw;
  }
  co_await asio::this_coro::throw_if_cancelled(false);
}

}  // namespace

Handle Spawn(Loop& loop, Async<> flow) {
  auto cancellation = std::make_shared<Cancellation>();
  asio::co_spawn(loop.context(), UnlessCancelled(cancellation, std::move(flow)),
                 OnEnd{cancellation});
  return Handle([cancellation] {
    cancellation->requested = true;
    if (cancellation->started) cancellation->signal.emit(asio::cancellation_type::terminal);
  });
}

Async<> Suspend(std::function<Handle(Task)> start) {
  const auto initiate = [](auto handler, const std::function<Handle(Task)>& begin) {
    struct Wait {
      std::optional<decltype(handler)> continuation;
      Handle operation;
    };
    auto slot = asio::get_associated_cancellation_slot(handler);
    const auto wait = std::make_shared<Wait>(std::move(handler));
    // Asio destroys a coroutine whose handler is dropped.
    slot.assign([wait](asio::cancellation_type) {
      wait->operation.Cancel();
      wait->continuation.reset();
    });
    wait->operation = begin([weak = std::weak_ptr(wait)] {
      const std::shared_ptr<Wait> ended = weak.lock();
      if (!ended || !ended->continuation) return;
      ended->operation.Cancel();
      (*std::exchange(ended->continuation, std::nullopt))();
    });
  };
  return asio::async_initiate<decltype(asio::use_awaitable), void()>(initiate, asio::use_awaitable,
                                                                     std::move(start));
}

Async<> Sleep(Loop& loop, Duration delay) {
  return Suspend([&loop, delay](Task resume) { return loop.After(delay, std::move(resume)); });
}

void TaskGroup::Spawn(Async<> flow) {
  flows_.remove_if([](const Flow& each) { return each.ended; });
  Flow& added = flows_.emplace_back();
  added.handle = npud::Spawn(loop_, Track(std::move(flow), added.ended));
}

Async<> TaskGroup::Track(Async<> flow, bool& ended) {
  co_await std::move(flow);
  ended = true;
}

void SingleFlight::Request() {
  requested_ = true;
  if (!std::exchange(running_, true)) handle_ = Spawn(loop_, Run());
}

void SingleFlight::Restart() {
  handle_.Cancel();
  running_ = false;
  Request();
}

Async<> SingleFlight::Run() {
  while (std::exchange(requested_, false)) co_await flow_();
  running_ = false;
}

}  // namespace npud
