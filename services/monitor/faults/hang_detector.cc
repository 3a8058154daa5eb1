#include "services/monitor/faults/hang_detector.h"

#include <algorithm>

namespace npud::monitor {
namespace {

std::optional<double> Rise(std::optional<double> before, std::optional<double> after) {
  return before && after ? std::optional(*after - *before) : std::nullopt;
}

}  // namespace

bool HangDetector::Add(const Activity& sample, const HangThresholds& thresholds) {
  const std::optional<double> memory = Rise(last_.memory_percent, sample.memory_percent);
  const std::optional<double> traffic = Rise(last_.traffic, sample.traffic);
  const std::optional<double> cpu = Rise(last_.cpu_seconds, sample.cpu_seconds);
  // An absent value compares as below every threshold, so it shows neither work nor idleness.
  const bool busy = sample.ai_core_percent >= thresholds.ai_core_percent ||
                    memory > thresholds.memory_rise || traffic >= thresholds.traffic_rise ||
                    cpu >= thresholds.cpu_seconds_rise;
  if (!thresholds.enabled || busy || sample.pids.empty() || sample.pids != last_.pids) {
    idle_samples_ = 0;
  } else if (sample.ai_core_percent && memory && traffic && cpu) {
    idle_samples_ = std::min(idle_samples_ + 1, thresholds.idle_samples);
  }
  last_ = sample;
  return idle_samples_ >= thresholds.idle_samples;
}

}  // namespace npud::monitor
