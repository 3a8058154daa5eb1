// What belongs to the node and not to one chip: the die policy and the switches of A3, and the DPUs
// of A5.
#pragma once

#include "services/monitor/driver/dcmi.h"
#include "services/monitor/driver/host.h"
#include "services/monitor/engine.h"
#include "services/monitor/lane.h"

namespace npud::monitor {

class BoardWatcher {
 public:
  // Needs every chip's first answer. `on_ready` runs once all has been read, or has failed to be.
  BoardWatcher(const ServiceContext& context, Engine& engine, const Dcmi& driver,
               std::shared_ptr<const Host> host, Task on_ready);

  // Once in each poll period.
  void Tick();

  const std::string& trouble() const { return trouble_; }

 private:
  void SetDiePolicy(const Dcmi& driver);
  void OpenSwitches();
  void PollSwitches();
  void PollDpus();
  void SetTrouble(const std::string& trouble);

  const Settings& settings_;
  Engine& engine_;
  std::shared_ptr<const Host> host_;
  std::optional<Library> switch_library_;
  uint64_t switch_events_ = 0;
  bool has_dpus_ = false;
  std::optional<api::Dpus> dpus_;
  std::string trouble_;
  Task on_ready_;
  Chore switch_poll_{[this] { PollSwitches(); }};
  Chore dpu_poll_{[this] { PollDpus(); }};
  Handle inbox_;
  Lane lane_;
};

}  // namespace npud::monitor
