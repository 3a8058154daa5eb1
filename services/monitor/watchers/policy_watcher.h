// Gives the model the policy files and the fault-config ConfigMap whenever either changes.
#pragma once

#include "services/monitor/engine/engine.h"

namespace npud::monitor {

class PolicyWatcher {
 public:
  PolicyWatcher(const ServiceContext& context, Engine& engine);

  // The ConfigMap may have changed.
  void OnCluster();

 private:
  void Reload();

  Loop& loop_;
  Path folder_;
  Engine& engine_;
  std::optional<api::FaultConfig> config_map_;
  bool watching_ = false;
  Handle watch_;
  Handle reload_;
};

}  // namespace npud::monitor
