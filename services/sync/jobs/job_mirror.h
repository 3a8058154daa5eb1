// Copies the reset-config and data-trace ConfigMaps of the jobs that have a pod here into folders
// of the host, which those pods mount.
#pragma once

#include "common/async/worker.h"
#include "common/kube/informer.h"
#include "common/kube/work_queue.h"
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
  JobMirror(kube::Client& client, const Settings& settings, Task on_change);

  // `pods` must be all of them: a job that has none loses its folders.
  void Update(const std::vector<Json>& pods);

  // Whether the job's reset-config ConfigMap has been read, and allows online recovery.
  bool IsRecoverable(const std::string& ns, const std::string& job) const;

 private:
  // Where one of a job's two ConfigMaps goes.
  struct Layout {
    std::string prefix;
    Path root;
    std::vector<std::string> keys;

    std::string FolderOf(const std::string& ns, const std::string& job) const {
      return (root / ns).concat(".").concat(prefix + job);
    }
  };
  struct Mirror {
    const Layout* layout;
    std::unique_ptr<kube::Informer> informer;
    std::optional<MirroredFiles> written;
  };

  void RemoveLeftovers();
  Async<absl::Status> Write(const std::string& folder);
  Async<absl::Status> OnWorker(Worker::Job job);

  kube::Client& client_;
  Task on_change_;
  const std::vector<Layout> layouts_;
  std::map<std::string, Mirror> mirrors_;  // By folder.
  bool swept_ = false;
  kube::WorkQueue queue_;
  Worker worker_;
};

}  // namespace npud::sync
