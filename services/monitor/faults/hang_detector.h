// Notices a chip whose processes have stopped making progress.
#pragma once

#include <optional>
#include <vector>

#include "services/monitor/policy/policy.h"

namespace npud::monitor {

// A measurement that failed is absent, which is not the same as zero.
struct Activity {
  // Sorted. Empty if there are none, or if they could not be listed.
  std::vector<int> pids;
  std::optional<double> ai_core_percent;
  std::optional<double> memory_percent;
  // Running totals.
  std::optional<double> traffic;
  std::optional<double> cpu_seconds;
};

class HangDetector {
 public:
  // Whether the chip hangs, given one more sample.
  bool Add(const Activity& sample, const HangThresholds& thresholds);

 private:
  Activity last_;
  int idle_samples_ = 0;
};

}  // namespace npud::monitor
