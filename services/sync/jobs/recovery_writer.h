// Tells jobs of their online recovery, and the monitor that they have been told.
#pragma once

#include <map>

#include "common/kube/client.h"
#include "common/kube/work_queue.h"
#include "services/sync/jobs/reset_config.h"

namespace npud::sync {

class RecoveryWriter {
 public:
  // `on_receipt` is called when AddReceipts would add something else.
  RecoveryWriter(Loop& loop, kube::Client& client, const View& view, Task on_receipt);

  void OnViewChanged();
  // Someone else may have made a map say "isolate".
  void OnJobMapChanged();

  void AddReceipts(api::ClusterState& snapshot) const;

 private:
  using Done = kube::WorkQueue::Done;

  struct Entry {
    api::JobRecovery recovery;
    std::optional<api::RecoveryReceipt> receipt;
  };

  std::optional<Handle> Reconcile(const std::string& token, const Done& done);
  void WriteFaultConfig(const api::JobRecovery& recovery, const Task& then);
  void Finish(const api::RecoveryReceipt& receipt, const Done& done);

  kube::Client& client_;
  const View& view_;
  Task on_receipt_;
  std::map<std::string, Entry> entries_;  // By token.
  Handle request_;
  kube::WorkQueue queue_;
};

}  // namespace npud::sync
