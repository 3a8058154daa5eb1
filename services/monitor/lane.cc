#include "services/monitor/lane.h"

namespace npud::monitor {
namespace {

constexpr Histogram kJobSeconds{"npud_driver_job_seconds",
                                "Time that a poll or another job spent in the driver."};

}  // namespace

void Lane::Enqueue(Entry entry) {
  queue_.push_back(std::move(entry));
  if (stuck_) {
    deadline_ = loop_.After(0ms, [this] { FailAll(); });
  } else {
    StartNext();
  }
}

void Lane::StartNext() {
  if (running_ || queue_.empty()) return;
  running_ = true;
  Entry& entry = queue_.front();
  if (entry.timeout) {
    deadline_ = loop_.After(*entry.timeout, [this] {
      stuck_ = true;
      FailAll();
    });
  }
  worker_.Run(
      [job = std::move(entry.job)] {
        job();
        return absl::OkStatus();
      },
      [this, name = entry.name, start = SteadyClock::now()](const absl::Status&) {
        running_ = false;
        deadline_.Cancel();
        if (!std::exchange(stuck_, false)) {
          const auto done = std::move(queue_.front().done);
          queue_.pop_front();
          done(true);
        }
        metrics_.Observe(kJobSeconds, {{"kind", name}}, SecondsSince(start));
        StartNext();
      });
}

void Lane::FailAll() {
  for (const Entry& entry : std::exchange(queue_, {})) entry.done(false);
}

}  // namespace npud::monitor
