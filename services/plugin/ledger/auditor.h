// Asks kubelet who has which devices, and reconciles the ledger with the answer. It asks again,
// ever less often, until nothing is left to learn. Needs the inventory.
#pragma once

#include "services/plugin/ledger/ledger_store.h"
#include "services/plugin/ledger/reconciler.h"
#include "services/plugin/ports/condition.h"

namespace npud::plugin {

struct Audit {
  absl::StatusOr<Listing> listing = absl::UnavailableError("kubelet does not list its pods");
  // The pods were not current, so the ledger may have taken kubelet's IDs for the real chips.
  bool without_pods = false;
};

class Auditor {
 public:
  Auditor(Loop& loop, const NodeState& node, const Ports& ports, LedgerStore& store, Task on_audit)
      : loop_(loop), node_(node), ports_(ports), store_(store), on_audit_(std::move(on_audit)) {}

  // Audits after a short delay that batches requests, because kubelet limits the rate of its calls.
  void AuditSoon();
  // Discards the latest audit and any that is under way. Until `deadline`, retries are quick.
  void AuditNow(Instant deadline = {});
  // The same, and waits for the first result.
  Async<> AuditAndWait(Instant deadline);
  // Discards an audit under way, whose answer may be older than the grant.
  void OnGrant();

  // The last one since AuditNow that worked, or else the last failure.
  const Audit& latest() const { return latest_; }
  // Whether kubelet has been asked since the start, with whatever result.
  bool tried() const { return audits_ > 0; }
  // Whether it has ever answered. Until then the ledger may lack holders.
  bool answered() const { return answered_; }
  // Why the last audit failed; empty if it did not.
  const std::string& problem() const { return problem_; }

 private:
  void Schedule(Duration delay);
  Async<> Run();
  bool Reconcile(const v1::PodList& list, const api::ClusterState& cluster);

  Loop& loop_;
  const NodeState& node_;
  const Ports& ports_;
  LedgerStore& store_;
  Task on_audit_;
  Reconciler reconciler_{node_.settings};
  Audit latest_;
  uint64_t audits_ = 0;
  bool answered_ = false;
  std::string problem_;
  // A call is under way, and its answer is to be discarded.
  bool calling_ = false;
  bool outdated_ = false;
  Instant urgent_until_;
  Duration retry_delay_ = 50ms;
  Instant due_ = Instant::max();
  Handle timer_;
  Condition audited_;
  SingleFlight run_{loop_, [this] { return Run(); }};
};

}  // namespace npud::plugin
