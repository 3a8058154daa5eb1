#include "common/base/backoff.h"

#include <algorithm>
#include <random>

namespace npud {

Duration Backoff::Next() {
  const Duration delay = RandomDuration(step_ / 2, step_);
  step_ = std::min(step_ * 2, longest_);
  return delay;
}

Duration RandomDuration(Duration shortest, Duration longest) {
  thread_local std::minstd_rand random(std::random_device{}());
  return Duration(std::uniform_int_distribution(shortest.count(), longest.count())(random));
}

}  // namespace npud
