// Gives the model the policy files and the fault-config ConfigMap whenever either changes.
#pragma once

#include "common/async/folder_watcher.h"
#include "services/monitor/engine/engine.h"

namespace npud::monitor {

class PolicyWatcher {
 public:
  PolicyWatcher(const ServiceContext& context, Engine& engine);

  // The ConfigMap may have changed.
  void OnCluster();

 private:
  void Reload();

  Path folder_;
  Engine& engine_;
  std::optional<api::FaultConfig> config_map_;
  FolderWatcher watcher_;
};

}  // namespace npud::monitor
