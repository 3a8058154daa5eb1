// State flows between processes as whole snapshots: a subscriber gets the current one at once, then
// the newest on each change. A slow one skips, and a restart is only a resubscription.
#pragma once

#include <list>
#include <optional>
#include <utility>

#include "common/base/backoff.h"
#include "common/base/proto.h"
#include "common/rpc/client.h"
#include "common/rpc/server.h"

namespace npud::rpc {

// Must outlive the server's routes, so keep the two side by side.
template <typename Snapshot>
class Publisher {
 public:
  template <typename Request>
  Publisher(
      Server& server, Stream<Request, Snapshot> method, Task on_subscribers = [] {})
      : on_subscribers_(std::move(on_subscribers)) {
    server.OnStream(method, [this](const Request&, const Server::Call& call) { Add(call); });
  }
  Publisher(const Publisher&) = delete;
  Publisher& operator=(const Publisher&) = delete;
  ~Publisher() {
    for (const Server::Call& call : calls_) call->Finish(absl::UnavailableError("stopping"));
  }

  // Subscribers hear nothing before the first. False if it equals the last one.
  bool Publish(const Snapshot& snapshot) {
    std::string bytes = SerializeInOrder(snapshot);
    if (bytes == bytes_) return false;
    bytes_ = std::move(bytes);
    for (const Server::Call& call : calls_) call->WriteNewest(*bytes_);
    return true;
  }

  size_t subscribers() const { return calls_.size(); }

 private:
  void Add(const Server::Call& call) {
    calls_.push_back(call);
    if (bytes_) call->WriteNewest(*bytes_);
    call->OnEnd([this, alive = std::weak_ptr(alive_), position = std::prev(calls_.end())] {
      if (alive.expired()) return;
      calls_.erase(position);
      on_subscribers_();
    });
    on_subscribers_();
  }

  Task on_subscribers_;
  std::optional<std::string> bytes_;
  std::list<Server::Call> calls_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

template <typename Snapshot>
class Subscription {
 public:
  // `on_change` runs for each snapshot, and when the publisher is lost.
  template <typename Request>
  Subscription(Loop& loop, Path socket, Stream<Request, Snapshot> method, Task on_change)
      : loop_(loop), client_(loop, std::move(socket)), on_change_(std::move(on_change)) {
    connect_ = [this, method] {
      activity_ = client_.Read(
          method, {}, [this](Snapshot snapshot) { OnSnapshot(std::move(snapshot)); },
          [this](const absl::Status&) { OnLost(); });
    };
    connect_();
  }
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;

  // The last snapshot, even if its publisher has gone since. Empty before the first.
  const Snapshot& latest() const { return latest_; }
  // Whether latest() is from a publisher that is still connected.
  bool live() const { return live_; }
  // For commands to the same process.
  Client& client() { return client_; }

 private:
  void OnSnapshot(Snapshot snapshot) {
    latest_ = std::move(snapshot);
    live_ = true;
    backoff_.Reset();
    on_change_();
  }

  void OnLost() {
    activity_ = loop_.After(backoff_.Next(), connect_);
    if (std::exchange(live_, false)) on_change_();
  }

  Loop& loop_;
  Client client_;
  Task on_change_;
  Task connect_;
  Snapshot latest_;
  bool live_ = false;
  Backoff backoff_{4ms, 250ms};
  Handle activity_;
};

}  // namespace npud::rpc
