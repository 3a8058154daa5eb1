// Delays between retries: doubling up to a cap, and jittered so that nodes do not act in step.
#pragma once

#include "common/base/clock.h"

namespace npud {

class Backoff {
 public:
  Backoff(Duration first, Duration longest) : first_(first), longest_(longest), step_(first) {}

  // Between half of the current step and all of it. Doubles the step.
  Duration Next();
  void Reset() { step_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration step_;
};

// Uniformly random, both ends included.
Duration RandomDuration(Duration shortest, Duration longest);

}  // namespace npud
