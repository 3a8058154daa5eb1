#include "common/async/loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <mutex>
#include <optional>
#include <utility>

namespace npud {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

// An Asio object and its callback. A completion that was already queued when the handle was
// dropped finds `source` empty.
template <typename Source, typename Callback = Task>
struct Waiter {
  explicit Waiter(Callback on_event) : callback(std::move(on_event)) {}
  Callback callback;
  std::optional<Source> source;
};

using Timer = Waiter<asio::steady_timer>;
using Readable = Waiter<asio::posix::stream_descriptor>;
using Signals = Waiter<asio::signal_set, std::function<void(int)>>;

void Await(const std::shared_ptr<Readable>& readable) {
  readable->source->async_wait(asio::posix::descriptor_base::wait_read, [readable](error_code) {
    if (readable->source) readable->callback();
    if (readable->source) Await(readable);
  });
}

void Await(const std::shared_ptr<Signals>& signals) {
  signals->source->async_wait([signals](error_code, int signal) {
    if (!signals->source) return;
    Await(signals);
    signals->callback(signal);
  });
}

void Repeat(Loop& loop, Duration period, const std::shared_ptr<Waiter<Handle>>& timer) {
  timer->source = loop.After(period, [&loop, period, timer] {
    Repeat(loop, period, timer);
    timer->callback();
  });
}

}  // namespace

struct Loop::Inbox {
  std::mutex mutex;
  Loop* loop = nullptr;
};

Loop::Loop(Clock* clock)
    : clock_(clock),
      context_(std::make_unique<asio::io_context>(1)),
      inbox_(std::make_shared<Inbox>()) {
  inbox_->loop = this;
}

Loop::~Loop() {
  const std::scoped_lock lock(inbox_->mutex);
  inbox_->loop = nullptr;
}

std::function<void(Task)> Loop::poster() const {
  return [inbox = inbox_](Task task) {
    const std::scoped_lock lock(inbox->mutex);
    if (inbox->loop) inbox->loop->Post(std::move(task));
  };
}

void Loop::Run() {
  const auto keep_running = asio::make_work_guard(*context_);
  context_->run();
}

void Loop::Stop() { context_->stop(); }

bool Loop::RunUntil(const std::function<bool()>& done, Duration timeout) {
  const Instant deadline = SteadyClock::now() + timeout;
  context_->restart();
  const auto keep_running = asio::make_work_guard(*context_);
  while (!done()) {
    if (context_->run_one_until(deadline) == 0) return done();
  }
  return true;
}

void Loop::Post(Task task) { asio::post(*context_, std::move(task)); }

Handle Loop::After(Duration delay, Task task) {
  if (clock_) return clock_->After(delay, std::move(task));
  auto timer = std::make_shared<Timer>(std::move(task));
  timer->source.emplace(*context_, delay).async_wait([timer](error_code) {
    if (timer->source) timer->callback();
  });
  return Handle([timer] { timer->source.reset(); });
}

Handle Loop::Every(Duration period, Task task) {
  auto timer = std::make_shared<Waiter<Handle>>(std::move(task));
  Repeat(*this, period, timer);
  return Handle([timer] { timer->source.reset(); });
}

Handle Loop::OnReadable(int fd, Task task) {
  auto readable = std::make_shared<Readable>(std::move(task));
  readable->source.emplace(*context_, fd);
  Await(readable);
  return Handle([readable] {
    readable->source->release();
    readable->source.reset();
  });
}

Handle Loop::OnSignals(const std::vector<int>& signals, std::function<void(int)> handler) {
  auto waiter = std::make_shared<Signals>(std::move(handler));
  waiter->source.emplace(*context_);
  for (const int signal : signals) waiter->source->add(signal);
  Await(waiter);
  return Handle([waiter] { waiter->source.reset(); });
}

void Coalescer::Request() {
  if (std::exchange(*queued_, true)) return;
  loop_.Post([this, alive = std::weak_ptr(queued_)] {
    if (alive.expired()) return;
    *queued_ = false;
    task_();
  });
}

}  // namespace npud
