// npud or upstream, each on a node of its own: the same simulated driver, stand-in kubelet and real
// API server.
#pragma once

#include <list>

#include "e2e/bench/figures.h"
#include "e2e/harness/cluster.h"
#include "e2e/harness/suite.h"

namespace npud::e2e {

// What kind of node it is.
struct Shape {
  std::string name = "Base";
  std::string node = "910b";
  bool volcano = false;
  // Soft shares of each chip.
  int shares = 1;
  // What each driver call takes.
  Duration driver_delay{};
  // Other pods, known to the API server and to kubelet.
  int pods = 0;
  // What the system reports, if not the truth.
  int cpus = 0;
};

class Contender {
 public:
  // npud, then upstream if ./dev bench was given one.
  static std::list<Contender> All(const Shape& shape = {});

  Contender(Shape shape, bool upstream);
  Contender(const Contender&) = delete;
  Contender& operator=(const Contender&) = delete;
  ~Contender();

  bool is_upstream() const { return upstream_; }
  // Upstream's reactions take seconds, so it gets fewer trials.
  int Trials(int for_npud, int for_upstream) const { return upstream_ ? for_upstream : for_npud; }

  // Does not wait.
  void Launch();
  // Waits until it has published its ConfigMap, which upstream does last.
  Instance& Start();
  void Stop();
  std::vector<pid_t> Processes() const;

  // How many of the node's chips kubelet may use.
  size_t HealthyChips() const;

  Figure Named(const std::string& name) const { return {shape_.name + ": " + name, upstream_}; }

  Suite suite;

 private:
  Words UpstreamRun() const;
  Words NpudRun();
  void AddPods();

  Shape shape_;
  bool upstream_;
  Words command_;
  std::unique_ptr<Instance> running_;
};

}  // namespace npud::e2e
