#include "services/sync/jobs/job_mirror.h"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "common/base/text.h"
#include "services/sync/jobs/reset_config.h"
#include "services/sync/pods/pods.h"

namespace npud::sync {

absl::Status MirrorFiles(const Path& folder, const MirroredFiles& files) {
  unlink(folder.c_str());  // Removes a symlink or a file in the folder's place, but no folder.
  RETURN_IF_ERROR(MakeDirectories(folder));
  const Fd opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!opened) return ErrnoError("cannot open " + folder.string());
  // Through the descriptor, so that swapping the folder for a symlink from now on has no effect.
  const Path pinned = "/proc/self/fd/" + std::to_string(opened.get());
  for (const auto& [name, content] : files) {
    std::error_code ignored;
    if (!content || is_directory(symlink_status(pinned / name, ignored))) {
      RETURN_IF_ERROR(RemoveAll(pinned / name));
    }
    if (content) RETURN_IF_ERROR(ReplaceFile(pinned / name, *content));
  }
  return absl::OkStatus();
}

JobMirror::JobMirror(kube::Client& client, const Settings& settings, Task on_change)
    : client_(client),
      on_change_(std::move(on_change)),
      layouts_{
          {kResetConfigPrefix,
           settings.kubernetes.reset_directory.local,
           {"reset.json", "restartType"}},
          {"data-trace-", settings.kubernetes.data_trace_directory.local, {"profilingSwitch"}}},
      queue_(client.loop(), "update", std::bind_front(&JobMirror::Write, this)),
      worker_(client.loop()) {}

void JobMirror::Update(const std::vector<Json>& pods) {
  std::set<std::string> wanted;
  for (const Json& pod : pods) {
    const std::string ns = kube::NamespaceOf(pod);
    const std::string job = JobOf(pod);
    if (!IsPlainName(ns) || !IsPlainName(job)) continue;
    for (const Layout& layout : layouts_) {
      const std::string name = layout.prefix + job;
      const std::string folder = layout.FolderOf(ns, job);
      wanted.insert(folder);
      if (mirrors_.contains(folder)) continue;
      const kube::Informer::Options options{{kube::kConfigMap, ns, name}, kube::OnlyData};
      mirrors_[folder] = {&layout,
                          std::make_unique<kube::Informer>(client_, options, [this, folder] {
                            queue_.Add(folder);
                            on_change_();
                          })};
      queue_.Add(folder);
    }
  }
  std::erase_if(mirrors_, [&](const auto& mirror) {
    if (wanted.contains(mirror.first)) return false;
    queue_.Add(mirror.first);
    return true;
  });
  if (!std::exchange(swept_, true)) RemoveLeftovers();
}

bool JobMirror::IsRecoverable(const std::string& ns, const std::string& job) const {
  const auto mirror = mirrors_.find(layouts_.front().FolderOf(ns, job));
  return mirror != mirrors_.end() && AllowsRecovery(mirror->second.informer->Get());
}

// Of jobs that ended while this process was not running.
void JobMirror::RemoveLeftovers() {
  for (const Layout& layout : layouts_) {
    for (const std::string& name : NamesIn(layout.root)) {
      if (name.find("." + layout.prefix) != std::string::npos) queue_.Add(layout.root / name);
    }
  }
}

Async<absl::Status> JobMirror::Write(const std::string& folder) {
  const auto mirror = mirrors_.find(folder);
  if (mirror == mirrors_.end()) co_return co_await OnWorker([folder] { return RemoveAll(folder); });
  auto& [layout, informer, written] = mirror->second;
  MirroredFiles files;
  // While the map is unread, the files of an earlier process are the best there is.
  for (const std::string& key : informer->synced() ? layout->keys : std::vector<std::string>()) {
    const Json& text = At(informer->Get(), "data", key);
    files[key] = text.is_string() ? std::optional(TextAt(text)) : std::nullopt;
  }
  if (files == written) co_return absl::OkStatus();
  written.reset();
  CO_RETURN_IF_ERROR(co_await OnWorker([folder, files] { return MirrorFiles(folder, files); }));
  if (mirrors_.contains(folder)) mirrors_[folder].written = files;
  co_return absl::OkStatus();
}

Async<absl::Status> JobMirror::OnWorker(Worker::Job job) {
  co_return co_await Await<absl::Status>([&](const auto& done) { worker_.Run(job, done); });
}

}  // namespace npud::sync
