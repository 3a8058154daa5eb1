// npud or upstream, each on a node of its own: the same simulated driver, stand-in kubelet and real
// API server.
#pragma once

#include <list>

#include "e2e/bench/figures.h"
#include "e2e/harness/cluster.h"
#include "e2e/harness/suite.h"

namespace npud::e2e {

class Contender {
 public:
  // npud, then upstream if ./dev bench was given one.
  static std::list<Contender> All(const std::string& node = "910b", bool volcano = false);

  // npud, with these keys under `allocation`.
  Contender(const std::string& node, const std::string& allocation);

  bool is_upstream() const { return !upstream_command_.empty(); }
  // Upstream's reactions take seconds, so it gets fewer trials.
  int Trials(int for_npud, int for_upstream) const {
    return is_upstream() ? for_upstream : for_npud;
  }

  // Does not wait.
  void Launch();
  // Waits until it has published its ConfigMap, which upstream does last.
  void Start();
  void Stop();
  std::vector<pid_t> Processes() const;

  // For upstream, with the ratio to npud's figure of the same name.
  void Report(const std::string& name, const Samples& samples) const;
  void Report(const std::string& name, double value, const std::string& unit) const;

  Suite suite;

 private:
  std::string Label(const std::string& name, double value) const;

  Words upstream_command_;
  std::unique_ptr<Instance> running_;
};

}  // namespace npud::e2e
