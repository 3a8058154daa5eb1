#include "e2e/demo/stage.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <csignal>

#include "e2e/harness/cluster.h"
#include "e2e/harness/suite.h"
#include "e2e/harness/wait.h"

namespace npud::e2e {
namespace {

constexpr const char* kSocket = "var/lib/kubelet/device-plugins/Ascend910.sock";

void Show(const std::string& command, const std::string& output = "") {
  fmt::print("    $ {}\n", command);
  if (!output.empty()) fmt::print("    {}\n", absl::StrReplaceAll(output, {{"\n", "\n    "}}));
}

bool MonitorWasRestarted(const std::string& metrics) {
  return MetricIn(metrics, R"(npud_service_restarts_total{component="monitor"})") > 0 &&
         MetricIn(metrics, R"(npud_service_ready{component="monitor"})") > 0;
}

class OnCluster final : public Stage {
 public:
  sim::Simulator& Install() override {
    driver_ = cluster_.InstallDriver("910b");
    Show("helm install npud charts/npud -n kube-system", cluster_.Helm(""));
    cluster_.AwaitNpud();
    return *driver_;
  }

  int64_t Allocatable() override { return cluster_.Allocatable(); }

  void RunPodWithTwoChips() override {
    cluster_.StartPod({.name = "train", .chips = 2});
    Show("kubectl exec train -- sh -c 'ls /dev/davinci*'",
         cluster_.Exec("train", "ls /dev/davinci*"));
  }

  void ShowStatus() override {
    Show("kubectl -n kube-system exec ds/npud -- npud status",
         cluster_.Kubectl(
             {"-n", "kube-system", "exec", "ds/npud", "--", "sh", "-c", "npud status || true"}));
  }

  void KillMonitor() override { cluster_.KillService("monitor"); }
  bool MonitorIsBack() override { return MonitorWasRestarted(cluster_.NpudHttp("/metrics")); }

  void CleanUp() override {
    Show("kubectl delete pod train; helm uninstall npud -n kube-system");
    cluster_.Reset();
  }

  void Keep() override {
    cluster_.Keep();
    const std::string dir = cluster_.dir();
    Show("e2e/cluster/one-node run " + dir + " bash", "a shell on the node, with kubectl set up");
    Show("bazel-bin/e2e/simulator/npu-sim / raise 3 80E3A201", "in that shell: break a chip");
    Show("e2e/cluster/one-node down " + dir + " && rm -r " + dir, "when you are done");
    fmt::print("    kubectl and helm are in {}\n",
               Path(Check({"sh", "-c", "command -v helm"})).parent_path().string());
  }

  Path PluginSocket() override { return cluster_.root() / kSocket; }

 private:
  Cluster cluster_;
  std::optional<sim::Simulator> driver_;
};

class OnStandIn final : public Stage {
 public:
  sim::Simulator& Install() override {
    Show("npud run -config " + suite_.settings_file().string());
    suite_.Start();
    return suite_.driver;
  }

  int64_t Allocatable() override { return std::ssize(suite_.kubelet.Healthy()); }

  void RunPodWithTwoChips() override {
    fmt::print("    Its container would get {}.\n",
               absl::StrJoin(ChipNodes(suite_.kubelet.Admit("train", 2).value()), " and "));
  }

  void ShowStatus() override { Show("npud status", suite_.Cli({"status"}).output); }
  void KillMonitor() override { suite_.Kill("monitor"); }
  bool MonitorIsBack() override { return MonitorWasRestarted(suite_.npud().Http("/metrics").body); }

  void CleanUp() override {
    suite_.npud().supervisor().Signal(SIGTERM);
    fmt::print("    npud exited with status {}.\n", suite_.npud().supervisor().Wait());
  }

  void Keep() override { fmt::print("    There is no cluster to keep.\n"); }
  Path PluginSocket() override { return suite_.root / kSocket; }

 private:
  Suite suite_;
};

}  // namespace

std::unique_ptr<Stage> RealStage() { return std::make_unique<OnCluster>(); }
std::unique_ptr<Stage> StandInStage() { return std::make_unique<OnStandIn>(); }

}  // namespace npud::e2e
