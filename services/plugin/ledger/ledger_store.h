// Owns the ledger, and has every edit of it published and saved.
#pragma once

#include "services/plugin/inventory/node_state.h"
#include "services/plugin/ledger/ledger.h"
#include "services/plugin/ports/ports.h"

namespace npud::plugin {

class LedgerStore {
 public:
  // Without `saved`, the ledger is lost.
  LedgerStore(Loop& loop, const NodeState& node, const Ports& ports,
              const std::optional<api::SavedLedger>& saved, Task publish);

  const Ledger& ledger() const { return ledger_; }
  const api::Holdings& holdings() const { return ledger_.holdings(); }

  // The edit is published a moment later, so that waking the other services does not slow kubelet's
  // next call, and is saved in the background.
  Ledger& Edit();
  // For an edit that must be on disk before anything is built on it.
  Async<absl::Status> Save() const;
  // Publishes as soon as the current callback is over.
  void Flush() { flush_.Request(); }
  // The first step of publishing.
  void Restrict(const api::Findings& findings, bool monitor_gone) {
    ledger_.SetRestrictions(node_.inventory->hardware, findings, node_.settings, monitor_gone);
  }

  // Until a lost ledger is recovered, chips that are in use may look free. So it is neither
  // published nor saved in the background.
  bool lost() const { return lost_; }
  void MarkRecovered() { lost_ = false; }

 private:
  void Write(Worker::Done done) const;

  Loop& loop_;
  const NodeState& node_;
  const Ports& ports_;
  Ledger ledger_;
  bool lost_;
  Coalescer flush_;
  std::optional<Handle> delay_;
};

}  // namespace npud::plugin
