// A condition variable for one coroutine at a time. It must outlive the flow that waits on it.
#pragma once

#include "common/async/coroutine.h"

namespace npud::plugin {

class Condition {
 public:
  // Waits until `holds`, which is tested now and at each Notify, or until the deadline.
  Async<> Wait(Loop& loop, Instant deadline, std::function<bool()> holds) {
    if (holds()) co_return;
    co_await Suspend([&](const Task& resume) {
      test_ = [holds, resume] {
        if (holds()) resume();
      };
      return loop.After(std::chrono::ceil<Duration>(deadline - loop.now()), resume);
    });
    test_ = nullptr;
  }

  // The waiter goes on from inside this call, so make it the last step.
  void Notify() const {
    if (const Task test = test_) test();
  }

 private:
  Task test_;
};

}  // namespace npud::plugin
