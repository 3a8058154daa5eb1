// Collects and prints what a benchmark measures. Benchmarks assert that things happen, never how
// fast.
#pragma once

#include <string>
#include <vector>

namespace npud::e2e {

class Samples {
 public:
  void Add(double seconds) { seconds_.push_back(seconds); }
  // `fraction` is 0.5 for the median.
  double Quantile(double fraction) const;
  size_t size() const { return seconds_.size(); }

 private:
  std::vector<double> seconds_;
};

void Report(const std::string& name, const Samples& samples);
void Report(const std::string& name, double value, const std::string& unit);

// Lets the suite fall idle, for a random time, so that trials meet its timers at any phase.
void PauseBetweenTrials();

}  // namespace npud::e2e
