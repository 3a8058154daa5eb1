// A real one-node Kubernetes, with the simulated driver on its node and the chart installed by
// Helm.
//
//   sim::Simulator driver = cluster.Install("910b", "settings: {allocation: {volcano: true}}");
//   cluster.StartPod({.name = "train", .chips = 2});
//   cluster.ChipNodesIn("train");
//
// Whatever fails throws. Pods are in the namespace "default", and npud in "kube-system".
#pragma once

#include <map>

#include "common/base/json.h"
#include "e2e/harness/process.h"
#include "e2e/simulator/simulator.h"

namespace npud::e2e {

inline constexpr const char* kNodeName = "one-node";

// In the source tree: Helm would complain of the symlinks among the runfiles.
Path ChartFolder();

// A busybox pod whose container "main" waits, unless it has a `script`.
struct Pod {
  std::string name;
  int chips = 0;
  std::string resource = "huawei.com/Ascend910";
  std::map<std::string, std::string> annotations;
  std::map<std::string, std::string> labels;
  // Binds it without a scheduler.
  std::string node;
  std::string script = "exec sleep 1000000";

  // To edit before Apply, for anything else.
  Json Manifest() const;
  Json Container(const std::string& container_name, int container_chips) const;
};

class Cluster {
 public:
  // What this machine lacks to run one; empty if nothing.
  static std::string Missing();
  // Whether the Kubernetes on PATH is 1.`minor` or later.
  static bool Since(int minor);
  // Brought up on first use, and taken down when the program ends, however it ends.
  static Cluster& Shared();

  // `flags` are extra flags by component, one a line. `programs` is searched before PATH.
  explicit Cluster(const std::map<std::string, std::string>& flags = {}, const Path& programs = "");
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  // Leaves it running after this program.
  void Keep();

  // Holds log/, audit.log and NAME.flags.
  const Path& dir() const { return dir_; }
  Path kubeconfig() const { return dir_ / "admin.conf"; }
  // The node's "/", as seen from here. Only /dev, /run, /etc, /opt, /usr, /var/lib and /var/log are
  // its own.
  Path root() const;
  // Command prefixes: on the node, and in its network namespace alone.
  Words OnNode() const;
  Words InNetwork() const;

  // Such as Control("restart", "kubelet").
  void Control(const std::string& verb, const std::string& component,
               const std::string& signal = "TERM") const;
  std::string Kubectl(const Words& words, const std::string& input = "") const;
  // A GET of a path such as "/api/v1/nodes/one-node", far quicker than kubectl. A failure gives the
  // Status.
  Json Get(const std::string& path) const { return Request("GET", path); }
  Json Request(const std::string& method, const std::string& path, const Json& body = {}) const;
  void Apply(const Json& manifest) const;
  // A Node that no kubelet runs.
  void AddNodeObject(const std::string& name) const;

  // Starts afresh: no pods, no npud, no saved state. Then installs the driver and the chart with
  // `values`, and waits until npud is ready.
  sim::Simulator Install(const std::string& node = "910b", const std::string& values = "");
  // Its parts.
  void Reset() const;
  // A 200i-soc's daemons go into /opt, because the node's /var is the real host's.
  sim::Simulator InstallDriver(const std::string& node) const;
  // Installs or upgrades, without waiting. Returns what Helm prints.
  std::string Helm(const std::string& values, const std::string& release = "npud");
  void AwaitNpud() const;

  // The name of npud's pod; empty while there is none.
  std::string NpudPod() const;
  Outcome Npud(const Words& words) const;
  // The body of a GET on npud's port.
  std::string NpudHttp(const std::string& path) const;
  // SIGKILL, whether or not the service is running just now. Does not wait.
  void KillService(const std::string& service) const;

  int64_t Allocatable(const std::string& resource = "huawei.com/Ascend910") const;
  Json GetPod(const std::string& name) const {
    return Get("/api/v1/namespaces/default/pods/" + name);
  }
  void CreatePod(const Json& manifest) const;
  // Creates it and waits until it runs.
  void StartPod(const Pod& pod) const { StartPod(pod.Manifest()); }
  void StartPod(const Json& manifest) const;
  // Waits until they are gone. All of them if none is named.
  void DeletePods(const Words& names = {}) const;
  std::string Exec(const std::string& pod, const std::string& script,
                   const std::string& container = "main") const;
  // Such as {"davinci2", "davinci3"}.
  Words ChipNodesIn(const std::string& pod, const std::string& container = "main") const;

  // npud's log and the recent Events, for a test that has failed.
  std::string Diagnostics() const;

 private:
  Words Script(const Words& words) const;

  Path dir_;
  Words environment_;
  // Closing it, even by dying, makes the janitor take the cluster down.
  Fd lifeline_;
  std::unique_ptr<Process> janitor_;
  bool image_imported_ = false;
};

}  // namespace npud::e2e
