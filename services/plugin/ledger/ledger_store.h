// Everything that the plugin knows, in the one place that its parts share.
#pragma once

#include "common/npu/custom_names.h"
#include "common/service/state_file.h"
#include "protos/cluster.pb.h"
#include "services/plugin/ledger/ledger.h"
#include "services/plugin/provision/pod_mounts.h"

namespace npud::plugin {

class Books {
 public:
  // Reads the saved ledger. `on_change` does the publishing.
  Books(Loop& loop, const Settings& settings, Task on_change);

  // Publishes as soon as the current callback is over, and saves in the background.
  void ChangedUrgently() { changed_.Request(); }
  // The same a moment later, so that waking the other services does not slow kubelet's next call.
  void Changed();
  // The same, for a change that must be on disk before anything is built on it.
  void Save(Worker::Done done);
  const absl::Status& save_status() const { return file_.status(); }

  void SetCluster(const api::ClusterState& snapshot, bool live);

  const Settings& settings;
  // Empty until the monitor has reported.
  std::optional<Inventory> inventory;
  // For this node's family.
  CustomNames names;
  Ledger ledger;
  // There was no saved ledger, and kubelet and the pods have yet to tell every holding. Until then
  // chips that are in use may look free, so the ledger is neither published nor saved unasked.
  bool ledger_lost = false;
  // The last pods that were current, whether or not they still are.
  api::ClusterState cluster;
  PodMounts mounts{settings, cluster};

 private:
  void Write(Worker::Done done);

  Loop& loop_;
  StateFile file_;
  Coalescer changed_;
  std::optional<Handle> delay_;
};

}  // namespace npud::plugin
