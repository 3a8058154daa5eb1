// Ownership of something that calls back later: a timer, a subscription, a call in flight.
//
//   retry_ = loop.After(1s, [this] { Connect(); });
//
// Once the handle is destroyed, replaced or cancelled, the callback is not called again, so a
// callback may capture the object that holds its handle. It may also drop its own handle.
#pragma once

#include <functional>
#include <utility>

namespace npud {

using Task = std::function<void()>;

class [[nodiscard]] Handle {
 public:
  Handle() = default;
  explicit Handle(Task cancel) : cancel_(std::move(cancel)) {}
  Handle(Handle&& other) noexcept : cancel_(std::exchange(other.cancel_, nullptr)) {}
  Handle& operator=(Handle&& other) noexcept {
    Task next = std::exchange(other.cancel_, nullptr);
    Cancel();
    cancel_ = std::move(next);
    return *this;
  }
  ~Handle() { Cancel(); }

  void Cancel() {
    if (const Task cancel = std::exchange(cancel_, nullptr)) cancel();
  }

 private:
  Task cancel_;
};

}  // namespace npud
