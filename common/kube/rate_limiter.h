// What keeps thousands of nodes from overloading one API server.
#pragma once

#include <algorithm>

#include "common/async/coroutine.h"
#include "common/base/backoff.h"

namespace npud::kube {

// For every retry of a request: quick after a hiccup, and slow in an outage.
inline Backoff ApiBackoff() { return {200ms, 20s}; }

// A token bucket that holds `burst` tokens, and gains one each `interval`.
class RateLimiter {
 public:
  RateLimiter(int burst, Duration interval) : burst_(burst), interval_(interval) {}

  // From when a token is available.
  Instant ready_at() const { return full_at_ - interval_ * (burst_ - 1); }
  void Take(Instant now) { full_at_ = std::max(full_at_, now) + interval_; }

 private:
  int burst_;
  Duration interval_;
  Instant full_at_;
};

// Does not wait at all for a time that has passed.
inline Async<> SleepUntil(Loop& loop, Instant time) {
  if (time > loop.now()) co_await Sleep(loop, std::chrono::ceil<Duration>(time - loop.now()));
}

}  // namespace npud::kube
