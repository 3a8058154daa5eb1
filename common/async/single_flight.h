// Runs a task that takes time, never twice at once. Requests meanwhile become one more run.
#pragma once

#include "common/async/handle.h"

namespace npud {

class SingleFlight {
 public:
  // `start` must lead to a call of Done.
  explicit SingleFlight(Task start) : start_(std::move(start)) {}

  void Request() {
    if (std::exchange(running_, true)) {
      again_ = true;
    } else {
      start_();
    }
  }

  void Done() {
    running_ = false;
    if (std::exchange(again_, false)) Request();
  }

  bool running() const { return running_; }

 private:
  Task start_;
  bool running_ = false;
  bool again_ = false;
};

}  // namespace npud
