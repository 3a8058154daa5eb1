// Copies the reset-config and data-trace ConfigMaps of the jobs that have a pod here into folders
// of the host, which those pods mount.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/async/worker.h"
#include "common/kube/cluster.h"
#include "common/settings/settings.h"

namespace npud::sync {

// In the order of writing, which puts restartType before the reset.json that jobs wait for.
using MirroredFiles = std::map<std::string, std::optional<std::string>, std::greater<>>;

// Makes `folder` hold these files, and lack those without content. The job can write there too, so
// nothing that is found in it is followed or trusted.
absl::Status MirrorFiles(const Path& folder, const MirroredFiles& files);

class JobMirror {
 public:
  // `on_change` is called when one of the ConfigMaps has changed.
  JobMirror(Loop& loop, kube::Cluster& cluster, const Settings& settings, Task on_change);

  // `pods` must be all of them: a job that has none loses its folders.
  void Update(const std::vector<Json>& pods);

  // The data of a job's reset-config ConfigMap. Null if it has none, or it has not been read.
  const Json* ResetConfig(const std::string& ns, const std::string& job) const;

 private:
  // One of the two ConfigMaps that each job has.
  struct Kind {
    std::string prefix;
    Path root;
    std::vector<std::string> keys;

    std::string FolderOf(const std::string& ns, const std::string& job) const {
      return (root / ns).concat(".").concat(prefix + job);
    }
  };
  struct Mirror {
    const Kind* kind;
    std::unique_ptr<kube::Cache> cache;
    std::optional<MirroredFiles> written;
  };

  void RemoveLeftovers();
  std::optional<Handle> Write(const std::string& folder, const kube::WorkQueue::Done& done);

  kube::Cluster& cluster_;
  Task on_change_;
  const std::vector<Kind> kinds_;
  std::map<std::string, Mirror> mirrors_;  // By folder.
  bool swept_ = false;
  kube::WorkQueue queue_;
  Worker worker_;
};

}  // namespace npud::sync
