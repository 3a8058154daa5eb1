// Memory and idle CPU of the whole process tree, with all services on.
#include <fmt/core.h>

#include <ctime>

#include "e2e/bench/contender.h"
#include "e2e/harness/scenario.h"
#include "e2e/harness/upstream.h"

namespace npud::e2e {
namespace {

double CpuMilliseconds(pid_t pid) {
  clockid_t clock{};
  timespec used{};
  EXPECT_TRUE(clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0);
  return static_cast<double>(used.tv_sec) * 1e3 + static_cast<double>(used.tv_nsec) / 1e6;
}

double Sum(const std::vector<pid_t>& pids, const std::function<double(pid_t)>& measure) {
  double total = 0;
  for (const pid_t pid : pids) total += measure(pid);
  return total;
}

double Total(const std::vector<pid_t>& pids, const char* file, const char* field) {
  return Sum(pids, [&](pid_t pid) { return static_cast<double>(FieldOf(pid, file, field)); });
}

// All in the same minute: they are too idle to disturb each other.
void Weigh(const std::list<Contender>& contenders, const std::string& load) {
  std::map<const Contender*, std::vector<pid_t>> trees;
  for (const Contender& contender : contenders) trees[&contender] = contender.Processes();
  TestLoop().RunUntil([] { return false; }, 5s);
  std::map<const Contender*, double> before;
  for (const auto& [contender, pids] : trees) before[contender] = Sum(pids, CpuMilliseconds);
  TestLoop().RunUntil([] { return false; }, 1min);
  for (const Contender& contender : contenders) {
    const std::vector<pid_t>& pids = trees[&contender];
    contender.Report("Idle CPU, " + load, Sum(pids, CpuMilliseconds) - before[&contender],
                     "ms/min");
    contender.Report("Private dirty memory, " + load,
                     Total(pids, "smaps_rollup", "Private_Dirty") / 1024, "MiB");
    contender.Report("PSS, " + load, Total(pids, "smaps_rollup", "Pss") / 1024, "MiB");
    contender.Report("Threads, " + load, Total(pids, "status", "Threads"), "");
  }
}

using Weight = ClusterTest;

TEST_F(Weight, EmptyAndWithAHundredPods) {
  std::list<Contender> contenders = Contender::All();
  for (Contender& contender : contenders) contender.Start();
  Weigh(contenders, "no pods");

  for (Contender& contender : contenders) {
    Suite& suite = contender.suite;
    for (int i = 0; i < 100; ++i) {
      const Pod pod{.name = fmt::format("{}-{}", suite.node_name(), i),
                    .chips = i < 8 ? 1 : 0,
                    .annotations = {{"padding", std::string(3000, 'x')}},  // to about 5 kB a pod
                    .node = suite.node_name()};
      cluster().CreatePod(pod.Manifest());
      suite.kubelet.List(pod.name);
      if (pod.chips == 0) continue;
      const StandInKubelet::Ids ids = {fmt::format("Ascend910-{}", i)};
      ASSERT_THAT(suite.kubelet.Allocate(ids), IsOk());
      suite.kubelet.Record(pod.name, ids);
    }
  }
  Weigh(contenders, "100 pods");

  for (const Contender& contender : contenders) {
    const Path stripped = contender.suite.root / "stripped";
    Check({"strip", "-o", stripped,
           contender.is_upstream() ? UpstreamBinary() : NpudBinary().string()});
    contender.Report("Stripped binary", static_cast<double>(file_size(stripped)) / 1e6, "MB");
  }
}

}  // namespace
}  // namespace npud::e2e
