#include "services/plugin/ledger/reconciler.h"

#include <algorithm>
#include <unordered_map>

#include "services/plugin/ledger/recover_holdings.h"

namespace npud::plugin {
namespace {

// Time for kubelet to record a grant, and for the API server's news of the pod to arrive.
constexpr Duration kUnnamedGrace = 3s;
// Longer than a restarting kubelet takes to list its pods again.
constexpr Duration kGraceWithoutApi = 30s;

class PodIndex {
 public:
  explicit PodIndex(const api::ClusterState& cluster) : current_(cluster.pods_current()) {
    if (!current_) return;
    for (const api::Pod& pod : cluster.pods()) by_name_[FullName(pod)] = &pod;
  }

  // The pod that now has the holder's name, which may be a later one.
  const api::Pod* Namesake(const api::Holding& holding) const {
    const auto entry = by_name_.find(FullName(holding));
    return entry == by_name_.end() ? nullptr : entry->second;
  }

  // kubelet has admitted a later pod of the same name.
  bool Superseded(const api::Holding& holding) const {
    const api::Pod* pod = Namesake(holding);
    return pod != nullptr && pod->admitted() && !holding.pod_uid().empty() &&
           pod->uid() != holding.pod_uid();
  }

  bool KnownToBeOver(const api::Holding& holding) const {
    const api::Pod* pod = Namesake(holding);
    return current_ && (pod == nullptr || pod->finished() ||
                        (!holding.pod_uid().empty() && pod->uid() != holding.pod_uid()));
  }

 private:
  bool current_;
  std::unordered_map<std::string, const api::Pod*> by_name_;
};

bool SameGrant(const api::Holding& holding, const api::Holding& grant) {
  const auto& ids = holding.kubelet_ids();
  return holding.type() == grant.type() && ids.size() == grant.kubelet_ids_size() &&
         (holding.pod_name().empty() || FullName(holding) == FullName(grant)) &&
         std::ranges::all_of(ids, [&](const std::string& id) {
           return std::ranges::binary_search(grant.kubelet_ids(), id);
         });
}

// Returns the holdings that kubelet lists, as their first IDs.
std::set<std::string> RecordListed(const Listing& listing, const PodIndex& pods,
                                   const Inventory& inventory, const Settings& settings,
                                   Ledger& ledger) {
  std::set<std::string> listed;
  for (const api::Holding& grant : listing.grants) {
    const api::Pod* pod = pods.Namesake(grant);
    api::Holding* holding = ledger.Find(grant.type(), grant.kubelet_ids(0));
    if (!holding || !SameGrant(*holding, grant) || pods.Superseded(*holding)) {
      api::Holding recovered = grant;
      recovered.set_adopted(true);
      InferDevices(pod, listing, inventory, settings, recovered);
      if (recovered.devices().empty()) continue;
      const std::string id = recovered.kubelet_ids(0);
      ledger.Add(std::move(recovered));
      holding = ledger.Find(grant.type(), id);
    } else if (holding->adopted() && pod) {
      InferDevices(pod, listing, inventory, settings, *holding);
      if (holding->devices().empty()) continue;
    }
    holding->set_pod_namespace(grant.pod_namespace());
    holding->set_pod_name(grant.pod_name());
    holding->set_container(grant.container());
    holding->set_init(false);
    // A pod that kubelet has not admitted may be the successor of the one that it lists.
    if (pod && pod->admitted() && holding->pod_uid().empty()) {
      holding->set_pod_uid(pod->uid());
      holding->set_adopted(false);
    }
    listed.insert(holding->kubelet_ids(0));
  }
  return listed;
}

// The live pods that have more IDs than the ledger names them for, as one with an init container
// has: kubelet does not list those.
std::vector<std::pair<const api::Pod*, int>> Shortfalls(const api::ClusterState& cluster,
                                                        const std::string& type,
                                                        const Ledger& ledger) {
  std::unordered_map<std::string, int> named;
  for (const api::Holding& holding : ledger.holdings().holdings()) {
    if (holding.type() == type) named[FullName(holding)] += holding.kubelet_ids_size();
  }
  std::vector<std::pair<const api::Pod*, int>> shortfalls;
  for (const api::Pod& pod : cluster.pods()) {
    const int missing = NeedOf(pod, type) - named[FullName(pod)];
    if (!pod.finished() && missing > 0) shortfalls.emplace_back(&pod, missing);
  }
  return shortfalls;
}

// Names the holding if exactly one pod lacks exactly its IDs, and no other holding is unnamed.
void NameByElimination(const api::ClusterState& cluster, const Ledger& ledger,
                       api::Holding& holding) {
  const auto shortfalls = Shortfalls(cluster, holding.type(), ledger);
  const auto unnamed =
      std::ranges::count(ledger.holdings().holdings(), "", &api::Holding::pod_name);
  if (unnamed != 1 || shortfalls.size() != 1) return;
  const auto [pod, missing] = shortfalls[0];
  if (missing != holding.kubelet_ids_size() || !pod->admitted()) return;
  for (const api::Container& container : pod->containers()) {
    if (container.kind() != api::Container::APP && LimitOf(container, holding.type()) >= missing) {
      NameHolder(*pod, container, holding);
      holding.set_pod_uid(pod->uid());
    }
  }
}

bool ListsEveryRunningPod(const Listing& listing, const api::ClusterState& cluster) {
  return std::ranges::all_of(cluster.pods(), [&](const api::Pod& pod) {
    return !pod.admitted() || pod.finished() || listing.pods.contains(FullName(pod));
  });
}

}  // namespace

bool CanRecoverLedger(const Listing& listing, const api::ClusterState& cluster,
                      const Settings& settings) {
  if (!settings.kubernetes.enabled) return true;
  // A kubelet that started without the API server lists nothing.
  if (!cluster.pods_current()) return !listing.pods.empty() && listing.grants.empty();
  const PodIndex pods(cluster);
  const auto is_unclear = [&](const api::Holding& grant) {
    const api::Pod* pod = pods.Namesake(grant);
    return pod != nullptr && !pod->admitted() && !pod->finished();
  };
  return ListsEveryRunningPod(listing, cluster) && std::ranges::none_of(listing.grants, is_unclear);
}

void DropGrantsOfFinishedPods(const api::ClusterState& cluster, Listing& listing) {
  const PodIndex pods(cluster);
  std::erase_if(listing.grants, [&](const api::Holding& grant) {
    const api::Pod* pod = pods.Namesake(grant);
    return pod != nullptr && pod->finished();
  });
}

bool Reconciler::Reconcile(const Listing& listing, const api::ClusterState& cluster,
                           const Inventory& inventory, Instant now, Ledger& ledger) {
  const PodIndex pods(cluster);
  const std::set<std::string> listed = RecordListed(listing, pods, inventory, settings_, ledger);
  bool settled = true;
  decltype(unlisted_since_) still_unlisted;
  ledger.EndIf([&](api::Holding& holding) {
    if (holding.kubelet_ids().empty()) return true;
    if (listed.contains(holding.kubelet_ids(0))) {
      settled &= settings_.kubernetes.enabled && !pods.KnownToBeOver(holding);
      return false;
    }
    const std::pair key(holding.kubelet_ids(0), holding.granted_ms());
    const Instant since = unlisted_since_.emplace(key, now).first->second;
    still_unlisted.emplace(key, since);
    if (!settings_.kubernetes.enabled) {
      settled = false;
      return now - since >= kGraceWithoutApi;
    }
    if (!holding.pod_name().empty()) {
      // A container has one grant of a resource, so if it has another, this is a namesake's.
      return pods.KnownToBeOver(holding) ||
             (holding.pod_uid().empty() &&
              listing.HasGrant(FullName(holding), holding.container(), holding.type()));
    }

    settled = false;
    if (!cluster.pods_current() || now - since < kUnnamedGrace) return false;
    if (Shortfalls(cluster, holding.type(), ledger).empty()) return true;
    NameByElimination(cluster, ledger, holding);
    return false;
  });
  unlisted_since_ = std::move(still_unlisted);

  return settled && ListsEveryRunningPod(listing, cluster);
}

}  // namespace npud::plugin
