// Brings the ledger in line with what kubelet lists: names holders, recovers holdings that it
// lacks, and ends holdings.
//
// kubelet's list is empty or partial while it restarts. So a holding ends only when it is both
// unlisted and its pod is known to be finished or gone. With no API server to know that from, it
// ends after a long time unlisted.
#pragma once

#include <map>

#include "services/plugin/inventory/pods.h"
#include "services/plugin/ledger/ledger.h"

namespace npud::plugin {

// Whether a lost ledger can be recovered from these. Not while a kubelet that has just started may
// list only some of its pods, nor while a listed ID belongs to a pod that is not known for certain.
bool CanRecoverLedger(const Listing& listing, const api::ClusterState& cluster,
                      const Settings& settings);

// Before 1.34, kubelet may list them until it next allocates.
void DropGrantsOfFinishedPods(const api::ClusterState& cluster, Listing& listing);

class Reconciler {
 public:
  explicit Reconciler(const Settings& settings) : settings_(settings) {}

  // `cluster` must be from before kubelet was asked, and nothing may have been granted since. Its
  // pods are used only if they are current. Returns false if asking again later could tell more.
  bool Reconcile(const Listing& listing, const api::ClusterState& cluster,
                 const Inventory& inventory, Instant now, Ledger& ledger);

 private:
  const Settings& settings_;
  // By the holding's first ID and time of grant.
  std::map<std::pair<std::string, int64_t>, Instant> unlisted_since_;
};

}  // namespace npud::plugin
