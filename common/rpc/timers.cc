#include "common/rpc/timers.h"

#include <grpc/event_engine/event_engine.h>
#include <grpc/grpc.h>

#include <map>
#include <mutex>
#include <thread>

// gRPC 1.51 has two kinds of timer. These drive the older, and are in no public header.
// NOLINTBEGIN(readability-identifier-naming)
void grpc_timer_manager_set_threading(bool enabled);
void grpc_timer_manager_tick();
// NOLINTEND(readability-identifier-naming)

namespace npud::rpc::core {
namespace {

namespace engines = grpc_event_engine::experimental;
using Callback = absl::AnyInvocable<void()>;

// The newer kind.
class Timers {
 public:
  // When it is due, and a number that makes it unique.
  using Key = std::pair<intptr_t, intptr_t>;

  static Timers& Instance() {
    static auto* timers = new Timers;
    return *timers;
  }

  Key Add(Instant due, Callback callback) {
    const std::scoped_lock lock(mutex_);
    const Key key(due.time_since_epoch().count(), ++count_);
    callbacks_.emplace(key, std::move(callback));
    return key;
  }

  // Empty if it has been taken already.
  Callback Take(Key key) {
    const std::scoped_lock lock(mutex_);
    auto entry = callbacks_.extract(key);
    return entry ? std::move(entry.mapped()) : nullptr;
  }

  // Empty if none is due.
  Callback TakeDue(Instant now) {
    const std::scoped_lock lock(mutex_);
    const auto first = callbacks_.begin();
    if (first == callbacks_.end() || first->first.first > now.time_since_epoch().count()) return {};
    return std::move(callbacks_.extract(first).mapped());
  }

 private:
  std::mutex mutex_;
  std::map<Key, Callback> callbacks_;
  intptr_t count_ = 0;
};

// This release of gRPC does its I/O without the engine, and asks it only to run things.
class Engine final : public engines::EventEngine {
 public:
  void Run(Closure* closure) override {
    Run([closure] { closure->Run(); });
  }
  void Run(Callback callback) override { std::thread(std::move(callback)).detach(); }
  TaskHandle RunAfter(Duration delay, Closure* closure) override {
    return RunAfter(delay, [closure] { closure->Run(); });
  }
  TaskHandle RunAfter(Duration delay, Callback callback) override {
    constexpr Duration kAsGoodAsNever = std::chrono::years(10);
    const Instant due = SteadyClock::now() + std::min(delay, kAsGoodAsNever);
    const Timers::Key key = Timers::Instance().Add(due, std::move(callback));
    return {{key.first, key.second}};
  }
  bool Cancel(TaskHandle handle) override {
    return Timers::Instance().Take({handle.keys[0], handle.keys[1]}) != nullptr;
  }
  bool IsWorkerThread() override { return false; }

  absl::StatusOr<std::unique_ptr<Listener>> CreateListener(
      Listener::AcceptCallback, absl::AnyInvocable<void(absl::Status)>,
      const engines::EndpointConfig&, std::unique_ptr<engines::MemoryAllocatorFactory>) override {
    std::abort();
  }
  ConnectionHandle Connect(OnConnectCallback, const ResolvedAddress&,
                           const engines::EndpointConfig&, engines::MemoryAllocator,
                           Duration) override {
    std::abort();
  }
  bool CancelConnect(ConnectionHandle) override { std::abort(); }
  std::unique_ptr<DNSResolver> GetDNSResolver(const DNSResolver::ResolverOptions&) override {
    std::abort();
  }
};

}  // namespace

void InitWithoutTimerThreads() {
  engines::SetEventEngineFactory([] { return std::make_unique<Engine>(); });
  grpc_init();
  grpc_timer_manager_set_threading(false);
}

void RunDueTimers() {
  grpc_timer_manager_tick();
  while (Callback callback = Timers::Instance().TakeDue(SteadyClock::now())) callback();
}

}  // namespace npud::rpc::core
