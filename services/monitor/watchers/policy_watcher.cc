#include "services/monitor/watchers/policy_watcher.h"

#include "common/async/directory_watch.h"
#include "services/monitor/policy/policy_files.h"

namespace npud::monitor {
namespace {

// An editor saves in several steps, and the first may leave the file empty or missing.
constexpr Duration kTimeToFinishSaving = 100ms;
// For a folder that cannot be watched, or does not exist yet.
constexpr Duration kPollPeriod = 1s;

}  // namespace

PolicyWatcher::PolicyWatcher(const ServiceContext& context, Engine& engine)
    : loop_(context.loop),
      folder_(context.settings.faults.policy_directory.local),
      engine_(engine) {
  Reload();
}

void PolicyWatcher::OnCluster() {
  const api::FaultConfig* latest = engine_.fault_config();
  if (latest && !(config_map_ && SameMessage(*latest, *config_map_))) Reload();
}

void PolicyWatcher::Reload() {
  if (!watching_) {
    absl::StatusOr<Handle> watch = WatchDirectory(loop_, folder_, [this](std::string_view name) {
      if (name.empty()) watching_ = false;  // the folder may be gone
      reload_ = loop_.After(kTimeToFinishSaving, [this] { Reload(); });
    });
    watching_ = watch.ok();
    if (watching_) {
      watch_ = *std::move(watch);
    } else {
      reload_ = loop_.After(kPollPeriod, [this] { Reload(); });
    }
  }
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
