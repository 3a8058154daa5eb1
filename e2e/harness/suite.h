// The real binary on a simulated node in a scratch folder, with a stand-in kubelet. Needs no root.
//
//   Suite suite("910b");
//   suite.Start("allocation: {shareCount: 2}");
//   suite.driver.Raise(3, kSeparating);
//   ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-3"));
#pragma once

#include "common/base/json.h"
#include "e2e/fixtures/scratch_dir.h"
#include "e2e/harness/kubelet.h"
#include "e2e/harness/process.h"
#include "e2e/simulator/simulator.h"

namespace npud::e2e {

class Cluster;

// A fault whose level is SeparateNPU.
inline constexpr uint32_t kSeparating = 0x80E3A201;

// In the test's runfiles.
Path NpudBinary();

// The processes of one `npud run`.
class Instance {
 public:
  // `prefix` is the command under which it and its HTTP clients run, if any.
  Instance(const Words& command, Path log, Words prefix = {});
  // Stops it, and prints its log if an exception is passing.
  ~Instance();

  Process& supervisor() { return supervisor_; }
  std::string Log() const;

  struct Response {
    int status;
    std::string body;
  };
  Response Http(const std::string& path, const Words& curl_options = {},
                const std::string& scheme = "http") const;
  int port() const;

 private:
  Path log_;
  Words prefix_;
  Process supervisor_;
};

class Suite {
 public:
  // With a cluster, the suite uses its real API server, as a node of its own that no kubelet runs:
  // pods bound to node_name() are objects only. Without one it runs as at the edge.
  explicit Suite(const std::string& node = "910b", Cluster* api = nullptr);

  // Writes the settings file. `yaml` adds to the tests' own settings, or replaces them.
  void Configure(const std::string& yaml = "");
  // Configures and starts, without waiting for anything.
  Instance& Launch(const std::string& yaml = "");
  // The same, then waits until it is ready and kubelet has the list.
  Instance& Start(const std::string& yaml = "");
  // Another `npud run` on the same node, or `command` with its -config added.
  std::unique_ptr<Instance> LaunchAnother(const Words& command = {NpudBinary(), "run"});
  // SIGKILL to the supervisor, and waits until every process is gone.
  void Crash();

  Instance& npud() { return *instance_; }
  const std::string& node_name() const { return node_name_; }
  Path settings_file() const { return root / "npud.yaml"; }

  // Such as Cli({"restart", "plugin"}).
  Outcome Cli(const Words& words) const;
  // `npud status -o json`; null if the suite does not answer.
  Json Status() const;
  // The chip's entry in Status(), by name.
  Json Chip(const std::string& name) const;
  // By service name, the supervisor included. Zero for one that is not running.
  std::map<std::string, pid_t> Pids() const;
  // SIGKILL, then waits until another process has taken its place.
  void Kill(const std::string& service) const;
  // The value of a series such as `npud_chip_state{chip="0",state="free"}`, or -1.
  double Metric(const std::string& series) const;

  ScratchDir root;
  sim::Simulator driver;
  StandInKubelet kubelet;

 private:
  Cluster* api_;
  std::string node_name_;
  int launches_ = 0;
  std::unique_ptr<Instance> instance_;
};

// The value of `series` in a text of metrics, or -1.
double MetricIn(const std::string& text, const std::string& series);

}  // namespace npud::e2e
