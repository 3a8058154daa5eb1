#include "e2e/bench/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "common/base/backoff.h"
#include "e2e/harness/wait.h"

namespace npud::e2e {
namespace {

void Print(const Figure& figure, double value, const std::string& rest) {
  static std::map<std::string, double> of_npud;
  std::string label = figure.name;
  if (figure.upstream) {
    const double ours = of_npud.at(figure.name);
    const std::string ratio = ours > 0 ? fmt::format(", {:.1f}x", value / ours) : "";
    label = fmt::format("  upstream{} ({})", ratio, figure.name);
  } else {
    of_npud[figure.name] = value;
  }
  fmt::print("{:<76} {:>9.2f} {}\n", label, value, rest);
  std::fflush(stdout);
}

double Total(const std::vector<pid_t>& pids, const char* file, const char* field) {
  int64_t total = 0;
  for (const pid_t pid : pids) total += FieldOf(pid, file, field);
  return static_cast<double>(total);
}

}  // namespace

void Samples::Time(const Task& task) {
  const Instant start = SteadyClock::now();
  task();
  Add(SecondsSince(start));
}

double Samples::Quantile(double fraction) const {
  std::vector<double> sorted = seconds_;
  std::ranges::sort(sorted);
  return sorted.at(static_cast<size_t>(fraction * static_cast<double>(sorted.size() - 1)));
}

void Report(const Figure& figure, const Samples& samples) {
  Print(figure, samples.Quantile(0.5) * 1e3,
        fmt::format("ms   p99 {:>8.2f}   n={}", samples.Quantile(0.99) * 1e3, samples.size()));
}

void Report(const Figure& figure, double value, const std::string& unit) {
  Print(figure, value, unit);
}

double CpuMilliseconds(const std::vector<pid_t>& pids) {
  double total = 0;
  for (const pid_t pid : pids) {
    clockid_t clock{};
    timespec used{};
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0) {
      throw std::runtime_error("a process has ended");
    }
    total += static_cast<double>(used.tv_sec) * 1e3 + static_cast<double>(used.tv_nsec) / 1e6;
  }
  return total;
}

double DirtyMebibytes(const std::vector<pid_t>& pids) {
  return Total(pids, "smaps_rollup", "Private_Dirty") / 1024;
}

double PssMebibytes(const std::vector<pid_t>& pids) {
  return Total(pids, "smaps_rollup", "Pss") / 1024;
}

double Threads(const std::vector<pid_t>& pids) { return Total(pids, "status", "Threads"); }

void Pause(Duration shortest, Duration longest) { Pass(RandomDuration(shortest, longest)); }

Pod PodOfUsualSize(const std::string& name) {
  return {.name = name, .annotations = {{"padding", std::string(3000, 'x')}}};
}

}  // namespace npud::e2e
