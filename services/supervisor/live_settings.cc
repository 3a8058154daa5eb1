#include "services/supervisor/live_settings.h"

#include <absl/strings/str_join.h>

namespace npud::supervisor {

LiveSettings::LiveSettings(Loop& loop, settings::Invocation invocation, Settings& settings,
                           Task on_change)
    : invocation_(std::move(invocation)), settings_(settings), on_change_(std::move(on_change)) {
  const Path file = settings::ReadRequest(invocation_).config_file;
  if (file.empty()) return;
  // kubelet updates a mounted ConfigMap by swapping the symlink ..data.
  const auto matters = [file](std::string_view name) {
    return name == "..data" || name == file.filename().native();
  };
  watcher_.emplace(loop, absolute(file).parent_path(),
                   FolderWatcher::Options{matters, FolderWatcher::kTimeToSave},
                   [this] { Reload(); });
}

void LiveSettings::Reload() {
  const std::string before = settings::ToYaml(settings_);
  const absl::StatusOr<Settings> edited = settings::Load(invocation_);
  std::string problem;
  if (!edited.ok()) {
    problem = "the edited settings are refused, and the last good ones stay: " +
              MessageOf(edited.status());
  } else if (const auto keys = settings::ApplyLiveChanges(*edited, settings_); !keys.empty()) {
    problem = "these edited settings apply only after a restart: " + absl::StrJoin(keys, ", ");
  }
  if (std::exchange(problem_, problem) != problem && !problem.empty()) log::Warning("{}", problem);
  if (settings::ToYaml(settings_) == before) return;
  log::SetLevel(settings_.log.level);
  log::Info("applied the edited settings");
  on_change_();
}

}  // namespace npud::supervisor
