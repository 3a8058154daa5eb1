#include "services/sync/jobs/job_mirror.h"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "common/base/text.h"
#include "services/sync/pods/pods.h"
#include "services/sync/jobs/reset_config.h"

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

JobMirror::JobMirror(Loop& loop, kube::Cluster& cluster, const Settings& settings, Task on_change)
    : cluster_(cluster),
      on_change_(std::move(on_change)),
      kinds_{{kResetConfigPrefix,
              settings.kubernetes.reset_directory.local,
              {"reset.json", "restartType"}},
             {"data-trace-", settings.kubernetes.data_trace_directory.local, {"profilingSwitch"}}},
      queue_(loop, "update", std::bind_front(&JobMirror::Write, this)),
      worker_(loop) {}

void JobMirror::Update(const std::vector<Json>& pods) {
  std::set<std::string> wanted;
  for (const Json& pod : pods) {
    const std::string ns = kube::NamespaceOf(pod);
    const std::string job = JobOf(pod);
    if (!IsPlainName(ns) || !IsPlainName(job)) continue;
    for (const Kind& kind : kinds_) {
      const std::string name = kind.prefix + job;
      const std::string folder = kind.FolderOf(ns, job);
      wanted.insert(folder);
      if (mirrors_.contains(folder)) continue;
      mirrors_[folder] = {
          &kind, cluster_.Watch({.scope = {kube::kConfigMap, ns, name}, .trim = kube::OnlyData},
                                [this, folder] {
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

const Json* JobMirror::ResetConfig(const std::string& ns, const std::string& job) const {
  const auto mirror = mirrors_.find(kinds_.front().FolderOf(ns, job));
  return mirror == mirrors_.end() ? nullptr : mirror->second.cache->Get();
}

// Of jobs that ended while this process was not running.
void JobMirror::RemoveLeftovers() {
  for (const Kind& kind : kinds_) {
    for (const std::string& name : NamesIn(kind.root)) {
      if (name.find("." + kind.prefix) != std::string::npos) queue_.Add(kind.root / name);
    }
  }
}

std::optional<Handle> JobMirror::Write(const std::string& folder,
                                       const kube::WorkQueue::Done& done) {
  const auto mirror = mirrors_.find(folder);
  if (mirror == mirrors_.end()) {
    worker_.Run([folder] { return RemoveAll(folder); }, done);
    return Handle();
  }
  const auto& [kind, cache, written] = mirror->second;
  MirroredFiles files;
  // While the map is unread, the files of an earlier process are the best there is.
  for (const std::string& key : cache->synced() ? kind->keys : std::vector<std::string>()) {
    const bool present = cache->Get() != nullptr && At(*cache->Get(), "data", key).is_string();
    files[key] = present ? std::optional(TextAt(*cache->Get(), "data", key)) : std::nullopt;
  }
  if (files == written) return std::nullopt;
  mirror->second.written.reset();
  worker_.Run([folder, files] { return MirrorFiles(folder, files); },
              [this, folder, files, done](const absl::Status& status) {
                if (status.ok() && mirrors_.contains(folder)) mirrors_[folder].written = files;
                done(status);
              });
  return Handle();
}

}  // namespace npud::sync
