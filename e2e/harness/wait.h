// Waiting for things to happen. The stand-ins run on TestLoop(), and only while a test waits.
#pragma once

#include "common/async/loop.h"

namespace npud::e2e {

// Long, because it only matters when something is wrong and the machine may be busy.
inline constexpr Duration kPatience = 90s;

Loop& TestLoop();

// Lets time pass, where that is the point: a random phase, or a window to count in.
void Pass(Duration time);

// Checks `done` again and again, less often as time passes. False if the time ran out.
bool WaitUntil(const std::function<bool()>& done, Duration timeout = kPatience);

// The same, but throws an error that names `what`.
void Await(const std::string& what, const std::function<bool()>& done);

}  // namespace npud::e2e
