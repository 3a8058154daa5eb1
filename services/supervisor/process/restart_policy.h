// A service that dies is restarted at once, unless it keeps dying as soon as it starts.
#pragma once

#include "common/base/backoff.h"

namespace npud::supervisor {

class RestartPolicy {
 public:
  Duration DelayAfter(Duration lifetime) {
    if (lifetime >= kStableLifetime) {
      early_deaths_ = 0;
      backoff_.Reset();
      return 0ms;
    }
    return ++early_deaths_ <= kFreeRestarts ? 0ms : backoff_.Next();
  }

 private:
  static constexpr Duration kStableLifetime = 2s;
  static constexpr int kFreeRestarts = 3;

  int early_deaths_ = 0;
  Backoff backoff_{100ms, 30s};
};

}  // namespace npud::supervisor
