// The clocks, under short names. Decision code never reads them: it is given the time.
#pragma once

#include <chrono>
#include <cstdint>

namespace npud {

using namespace std::chrono_literals;

using Duration = std::chrono::milliseconds;

// Never steps. For deadlines and delays within one process.
using SteadyClock = std::chrono::steady_clock;
using Instant = SteadyClock::time_point;

// Milliseconds since 1970, the form in which times are published and saved. It may step.
inline int64_t UnixMillis() {
  return std::chrono::duration_cast<Duration>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

inline double SecondsSince(Instant start) {
  return std::chrono::duration<double>(SteadyClock::now() - start).count();
}

}  // namespace npud
