#include "e2e/harness/wait.h"

#include <stdexcept>

#include "common/base/backoff.h"

namespace npud::e2e {

Loop& TestLoop() {
  static Loop* loop = new Loop;
  return *loop;
}

void Pass(Duration time) {
  TestLoop().RunUntil([] { return false; }, time);
}

bool WaitUntil(const std::function<bool()>& done, Duration timeout) {
  const Instant deadline = SteadyClock::now() + timeout;
  for (Backoff pause(2ms, 250ms); !done();) {
    if (SteadyClock::now() >= deadline) return false;
    Pass(pause.Next());
  }
  return true;
}

void Await(const std::string& what, const std::function<bool()>& done) {
  if (!WaitUntil(done)) throw std::runtime_error("timed out waiting for " + what);
}

}  // namespace npud::e2e
