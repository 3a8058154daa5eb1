// Memory and idle CPU of each plugin in turn, as its own DaemonSet on the real node: with its
// probes, the real kubelet and containerd, and pods that really run.
#include <fmt/core.h>

#include "common/base/text.h"
#include "e2e/bench/figures.h"
#include "e2e/harness/scenario.h"
#include "e2e/harness/upstream.h"

namespace npud::e2e {
namespace {

constexpr int kPods = 100;
constexpr const char* kValues = "settings: {allocation: {volcano: true}}";

class Weight : public ClusterTest {
 protected:
  // The cluster's processes whose names start so, by their IDs out here.
  static std::vector<pid_t> Processes(const std::string& name) {
    const Path ours = read_symlink(cluster().root().parent_path() / "ns/pid");
    std::vector<pid_t> pids;
    for (const Path& folder : std::filesystem::directory_iterator("/proc")) {
      const auto pid = ParseInteger<pid_t>(folder.filename().string());
      std::error_code gone;
      if (pid && read_symlink(folder / "ns/pid", gone) == ours &&
          ReadFile(folder / "comm").value_or("").starts_with(name)) {
        pids.push_back(*pid);
      }
    }
    return pids;
  }

  static void Weigh(const std::string& load, bool upstream) {
    ASSERT_EVENTUALLY(cluster().Allocatable(), 8);
    // A program that was just unpacked counts as dirty memory until it has been written back.
    Check({"sync"});
    Pass(15s);
    const std::vector<pid_t> pids = Processes(upstream ? "device-plugin" : "npud");
    ASSERT_EQ(pids.size(), upstream ? 1 : 6);
    const double before = CpuMilliseconds(pids);
    Pass(1min);
    Report({"Idle CPU, " + load, upstream}, CpuMilliseconds(pids) - before, "ms/min");
    Report({"Private dirty memory, " + load, upstream}, DirtyMebibytes(pids), "MiB");
    Report({"PSS, " + load, upstream}, PssMebibytes(pids), "MiB");
    Report({"Threads, " + load, upstream}, Threads(pids), "");
  }

  // With npud installed, before and after.
  static void WeighBoth(const std::string& load) {
    Weigh(load, /*upstream=*/false);
    if (UpstreamBinary().empty()) return;
    Check(cluster().OnNode() + Words{"helm", "uninstall", "npud", "-n", "kube-system", "--wait",
                                     "--cascade", "foreground"});
    ASSERT_EVENTUALLY(cluster().Allocatable(), 0);
    InstallUpstream(cluster());
    Weigh(load, /*upstream=*/true);
    RemoveUpstream(cluster());
    cluster().Helm(kValues);
    cluster().AwaitNpud();
  }

  static void StartPods() {
    ASSERT_EVENTUALLY(cluster().Allocatable(), 8);
    for (int i = 0; i < kPods; ++i) {
      Pod pod = PodOfUsualSize(fmt::format("pod-{}", i));
      pod.node = kNodeName;
      if (i < 8) {
        pod.chips = 1;
        pod.annotations[kAscend910] = fmt::format("Ascend910-{}", i);
      }
      // In batches, so that each wait is short.
      if (i % 10 == 9) {
        cluster().StartPod(pod);
      } else {
        cluster().CreatePod(pod.Manifest());
      }
    }
    const std::string running =
        "/api/v1/namespaces/default/pods?fieldSelector=status.phase=Running";
    ASSERT_EVENTUALLY(ItemsAt(cluster().Get(running), "items").size(), kPods);
  }
};

TEST_F(Weight, EmptyAndWithAHundredPods) {
  cluster().Install("910b", kValues);
  WeighBoth("no pods");
  StartPods();
  WeighBoth("100 pods");
  cluster().Reset();
}

TEST_F(Weight, OfTheBinary) {
  const ScratchDir scratch;
  for (const bool upstream : {false, true}) {
    const Path binary = upstream ? Path(UpstreamBinary()) : NpudBinary();
    if (binary.empty()) continue;
    Check({"strip", "-o", scratch / "stripped", binary});
    Report({"Stripped binary", upstream},
           static_cast<double>(file_size(scratch / "stripped")) / 1e6, "MB");
  }
}

}  // namespace
}  // namespace npud::e2e
