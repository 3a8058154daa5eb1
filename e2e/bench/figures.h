// Collects and prints what a benchmark measures. Benchmarks assert that things happen, never how
// fast.
#pragma once

#include <string>
#include <vector>

#include "common/async/handle.h"
#include "common/base/clock.h"
#include "e2e/harness/cluster.h"

namespace npud::e2e {

class Samples {
 public:
  void Add(double seconds) { seconds_.push_back(seconds); }
  void Time(const Task& task);
  // `fraction` is 0.5 for the median.
  double Quantile(double fraction) const;
  size_t size() const { return seconds_.size(); }

 private:
  std::vector<double> seconds_;
};

// Upstream's is printed with its ratio to npud's of the same name.
struct Figure {
  std::string name;
  bool upstream = false;
};

void Report(const Figure& figure, const Samples& samples);
void Report(const Figure& figure, double value, const std::string& unit);

// Of all the processes together.
double CpuMilliseconds(const std::vector<pid_t>& pids);
double DirtyMebibytes(const std::vector<pid_t>& pids);
double PssMebibytes(const std::vector<pid_t>& pids);
double Threads(const std::vector<pid_t>& pids);

// Lets the plugin fall idle, for a random time, so that trials meet its timers at any phase.
void Pause(Duration shortest, Duration longest);

// About 5 kB as the API server keeps it.
Pod PodOfUsualSize(const std::string& name);

}  // namespace npud::e2e
