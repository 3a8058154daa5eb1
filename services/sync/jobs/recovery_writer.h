// Tells jobs of their online recovery, and the monitor that they have been told.
#pragma once

#include "common/kube/client.h"
#include "common/kube/work_queue.h"
#include "services/sync/jobs/reset_config.h"

namespace npud::sync {

class RecoveryWriter {
 public:
  // `on_receipt` is called when AddReceipts would add something else.
  RecoveryWriter(kube::Client& client, const NodeState& state, Task on_receipt);

  void OnStateChanged();
  // Someone else may have made a map say "isolate".
  void OnJobMapChanged();

  void AddReceipts(api::ClusterState& snapshot) const;

 private:
  struct Entry {
    api::JobRecovery recovery;
    std::optional<api::RecoveryReceipt> receipt;
  };

  Async<absl::Status> Reconcile(const std::string& token);

  kube::Client& client_;
  const NodeState& state_;
  Task on_receipt_;
  std::map<std::string, Entry> entries_;  // By token.
  kube::WorkQueue queue_;
};

}  // namespace npud::sync
