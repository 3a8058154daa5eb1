// Runs gRPC's timers without its five timer threads. Internal to this package.
//
// Those wake every second even with nothing to do, which would be most of an idle node's CPU. Calls
// have their deadlines on the loop, so gRPC's own timers only tidy up, and may be late.
#pragma once

#include "common/base/clock.h"

namespace npud::rpc::core {

// The longest that may pass between two calls of RunDueTimers.
inline constexpr Duration kTimerPeriod = 30s;

// In place of grpc_init.
void InitWithoutTimerThreads();

// For one thread only.
void RunDueTimers();

}  // namespace npud::rpc::core
