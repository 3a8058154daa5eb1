#include "e2e/bench/figures.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/backoff.h"
#include "e2e/harness/wait.h"

namespace npud::e2e {

double Samples::Quantile(double fraction) const {
  std::vector<double> sorted = seconds_;
  std::ranges::sort(sorted);
  return sorted.at(static_cast<size_t>(fraction * static_cast<double>(sorted.size() - 1)));
}

void Report(const std::string& name, const Samples& samples) {
  fmt::print("{:<58} {:>9.3f} ms   p99 {:>9.3f} ms   n={}\n", name, samples.Quantile(0.5) * 1e3,
             samples.Quantile(0.99) * 1e3, samples.size());
  std::fflush(stdout);
}

void Report(const std::string& name, double value, const std::string& unit) {
  fmt::print("{:<58} {:>9.1f} {}\n", name, value, unit);
  std::fflush(stdout);
}

void PauseBetweenTrials() {
  TestLoop().RunUntil([] { return false; }, RandomDuration(5ms, 15ms));
}

}  // namespace npud::e2e
