// What belongs to the node and not to one chip: the die policy and the switches of A3, and the DPUs
// of A5.
#pragma once

#include "services/monitor/engine/engine.h"
#include "services/monitor/watchers/driver_access.h"

namespace npud::monitor {

class BoardWatcher {
 public:
  // Needs every chip's first answer. `on_ready` runs once all has been read, or is slow or fails.
  BoardWatcher(const Settings& settings, Engine& engine, const DriverAccess& driver, Task on_ready);

  // Once in each poll period.
  void Tick();

  const std::string& trouble() const { return trouble_; }

 private:
  Async<> Start();
  Async<> SetDiePolicy();
  Async<> OpenSwitches();
  Async<> PollSwitches();
  Async<> PollDpus();
  void Ready();
  void SetTrouble(const std::string& trouble);

  const Settings& settings_;
  Engine& engine_;
  const DriverAccess& driver_;
  std::optional<Library> switch_library_;
  uint64_t switch_events_ = 0;
  bool has_dpus_ = false;
  std::optional<api::Dpus> dpus_;
  // Those of the chips when the DPUs were paired with them.
  std::vector<std::string> pci_addresses_;
  std::string trouble_;
  Task on_ready_;
  SingleFlight switch_poll_{driver_.loop, [this] { return PollSwitches(); }};
  SingleFlight dpu_poll_{driver_.loop, [this] { return PollDpus(); }};
  Handle inbox_;
  Handle start_;
};

}  // namespace npud::monitor
