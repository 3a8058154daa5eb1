// Everything that the plugin knows, in the one place that its parts share.
#pragma once

#include "common/custom_names.h"
#include "common/state_file.h"
#include "protos/cluster.pb.h"
#include "services/plugin/ledger.h"

namespace npud::plugin {

class Books {
 public:
  // Reads the saved ledger. `on_change` runs after Changed, once the current callback is over.
  Books(Loop& loop, const Settings& settings, Task on_change);

  // Call after editing the ledger: it is published, and saved in the background.
  void Changed() { changed_.Request(); }
  // The same, for a change that must be on disk before anything is built on it.
  void Save(Worker::Done done);
  const absl::Status& save_status() const { return file_.status(); }

  void SetCluster(const api::Cluster& snapshot, bool live);

  const Settings& settings;
  // Empty until the monitor has reported.
  std::optional<Inventory> inventory;
  // For this node's family.
  CustomNames names;
  Ledger ledger;
  // The last pods that were current, whether or not they still are.
  api::Cluster cluster;

 private:
  void Write(Worker::Done done);

  StateFile file_;
  Coalescer changed_;
};

}  // namespace npud::plugin
