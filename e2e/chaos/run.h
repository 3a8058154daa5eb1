// Runs npud on a cluster of its own, and checks its promises all the while. Both functions print
// what they did, and throw at the first breach.
#pragma once

#include "common/base/clock.h"

namespace npud::chaos {

struct Plan {
  unsigned seed = 1;
  bool volcano = true;
  // Prints each thing as it is done.
  bool verbose = false;
};

// Pods and faults churn while `events` troubles strike, or more if it takes more for every kind to
// occur. The kinds that are `slow` to get over can be left out.
void RunChaos(const Plan& plan, int events, bool slow);

// Only churn, during which no process of npud may end or grow.
void RunSoak(const Plan& plan, Duration length);

}  // namespace npud::chaos
