// Memory and idle CPU of the whole process tree, with all services on and a real API server.
#include <fmt/core.h>

#include <ctime>

#include "e2e/bench/figures.h"
#include "e2e/harness/scenario.h"

namespace npud::e2e {
namespace {

constexpr Duration kIdleTime = 60s;

double CpuSeconds(pid_t pid) {
  clockid_t clock{};
  timespec used{};
  EXPECT_TRUE(clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0);
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

void Weigh(const Suite& suite, const std::string& load) {
  const std::map<std::string, pid_t> pids = suite.Pids();
  const auto sum = [&](const auto& measure) {
    double total = 0;
    for (const auto& [name, pid] : pids) total += static_cast<double>(measure(pid));
    return total;
  };
  const auto mebibytes = [&](const char* field) {
    return sum([&](pid_t pid) { return FieldOf(pid, "smaps_rollup", field); }) / 1024;
  };
  TestLoop().RunUntil([] { return false; }, 5s);
  const double before = sum(CpuSeconds);
  TestLoop().RunUntil([] { return false; }, kIdleTime);
  const std::string tree = fmt::format(", {} processes, {}", pids.size(), load);
  Report("Idle CPU" + tree, (sum(CpuSeconds) - before) * 1e3, "ms/min");
  Report("Private dirty memory" + tree, mebibytes("Private_Dirty"), "MiB");
  Report("PSS" + tree, mebibytes("Pss"), "MiB");
  Report("Threads" + tree, sum([](pid_t pid) { return FieldOf(pid, "status", "Threads"); }), "");
}

using Weight = ClusterTest;

TEST_F(Weight, EmptyAndWithAHundredPods) {
  Suite suite("910b", &cluster());
  suite.Start("driver: {pollPeriod: 5s}");
  Weigh(suite, "no pods");

  for (int i = 0; i < 100; ++i) {
    const Pod pod{.name = fmt::format("weight-{}", i),
                  .chips = i < 8 ? 1 : 0,
                  .annotations = {{"padding", std::string(3000, 'x')}},  // to about 5 kB a pod
                  .node = suite.node_name()};
    cluster().CreatePod(pod.Manifest());
    suite.kubelet.List(pod.name);
    if (pod.chips > 0) ASSERT_THAT(suite.kubelet.Admit(pod.name, pod.chips), IsOk());
  }
  Weigh(suite, "100 pods");

  const ScratchDir scratch;
  Check({"strip", "-o", scratch / "npud", NpudBinary()});
  Report("Stripped binary", static_cast<double>(file_size(scratch / "npud")) / 1e6, "MB");
}

}  // namespace
}  // namespace npud::e2e
