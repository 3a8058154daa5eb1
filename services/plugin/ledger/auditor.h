// Asks kubelet who has which devices, and reconciles the ledger with the answer.
#pragma once

#include "services/plugin/ledger/ledger_store.h"
#include "services/plugin/kubelet/pod_resources.h"
#include "services/plugin/ledger/reconciler.h"

namespace npud::plugin {

class Auditor {
 public:
  using Done = std::function<void(absl::StatusOr<Listing>)>;

  Auditor(Loop& loop, Books& books);

  // Audits at once, in place of any audit under way. Needs the inventory.
  void Audit(Done done);
  // Audits soon, and again until nothing is left to learn. kubelet limits the rate of these calls.
  void Request();
  // Drops an audit whose answer would be older than a grant that is being made.
  void OnGrant();

  // Whether kubelet has been asked since the start, with whatever result.
  bool tried() const { return tried_; }
  // Whether it has ever answered. Until then the ledger may lack holders.
  bool answered() const { return answered_; }
  // Why the last audit failed; empty if it did not.
  const std::string& problem() const { return problem_; }

 private:
  void Ask(Instant deadline);
  void Finish(absl::StatusOr<Listing> listing, bool settled);
  Listing Translate(const v1::PodList& list) const;

  Loop& loop_;
  Books& books_;
  PodResources kubelet_;
  Reconciler reconciler_;
  Done done_;
  bool asking_ = false;
  // Something has happened that the audit under way, if any, does not cover.
  bool requested_ = false;
  bool tried_ = false;
  bool answered_ = false;
  std::string problem_;
  Backoff backoff_;
  Handle activity_;
};

}  // namespace npud::plugin
