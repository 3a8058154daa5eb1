// Lets a burst of writes through at once, and after that one for each pause.
#pragma once

#include <algorithm>

#include "common/base/clock.h"

namespace npud::kube {

class Pace {
 public:
  Pace(int burst, Duration pause) : burst_(burst), pause_(pause) {}

  // How long the next write must wait; zero or less if it may go.
  Duration Wait(Instant now) const {
    return std::chrono::ceil<Duration>(paid_until_ - now) - pause_ * (burst_ - 1);
  }
  void Count(Instant now) { paid_until_ = std::max(paid_until_, now) + pause_; }

 private:
  int burst_;
  Duration pause_;
  Instant paid_until_;  // When the writes so far would have ended at the steady rate.
};

}  // namespace npud::kube
