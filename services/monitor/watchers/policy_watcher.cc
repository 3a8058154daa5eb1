#include "services/monitor/watchers/policy_watcher.h"

#include "services/monitor/policy/policy_files.h"

namespace npud::monitor {

PolicyWatcher::PolicyWatcher(const ServiceContext& context, Engine& engine)
    : folder_(context.settings.faults.policy_directory.local),
      engine_(engine),
      watcher_(context.loop, folder_, {.debounce = FolderWatcher::kTimeToSave},
               [this] { Reload(); }) {
  Reload();
}

void PolicyWatcher::OnCluster() {
  const api::FaultConfig* latest = engine_.fault_config();
  if (latest && !(config_map_ && SameMessage(*latest, *config_map_))) Reload();
}

void PolicyWatcher::Reload() {
  PolicyTexts files;
  for (const char* name : kPolicyFiles) {
    absl::StatusOr<std::string> text = ReadFile(folder_ / name);
    if (!absl::IsNotFound(text.status())) files.emplace(name, std::move(text));
  }
  if (const api::FaultConfig* latest = engine_.fault_config()) config_map_ = *latest;
  engine_.model().OnPolicyTexts(engine_.now(), files, config_map_ ? &*config_map_ : nullptr);
  engine_.Changed();
}

}  // namespace npud::monitor
