#include "services/plugin/ledger/auditor.h"

#include <algorithm>

namespace npud::plugin {
namespace {

constexpr Duration kBatchDelay = 25ms;
constexpr Duration kFirstRetry = 50ms;
// kubelet allows 100 calls a second, from all its clients together.
constexpr Duration kThrottledPause = 10ms;
constexpr Duration kThrottledPatience = 2s;

std::map<std::string, Ids> IdsByType(const v1::ListedContainer& container,
                                     const CustomNames& names) {
  std::map<std::string, Ids> by_type;
  for (const auto& devices : container.devices()) {
    const std::string resource = names.BuiltInResource(devices.resource_name());
    if (!resource.starts_with(kResourcePrefix)) continue;
    Ids& ids = by_type[resource.substr(kResourcePrefix.size())];
    for (const std::string& id : devices.ids()) ids.push_back(names.BuiltInDevices(id));
  }
  return by_type;
}

Listing Translate(const v1::PodList& list, const NodeState& node) {
  Listing listing;
  for (const v1::ListedPod& pod : list.pods()) {
    listing.pods.insert(pod.pod_namespace() + "/" + pod.name());
    for (const v1::ListedContainer& container : pod.containers()) {
      for (auto& [type, ids] : IdsByType(container, node.names)) {
        if (ids.empty() || !node.inventory->Find(type)) continue;
        std::ranges::sort(ids);
        api::Holding& grant = listing.grants.emplace_back(NewHolding(type, ids));
        grant.set_pod_namespace(pod.pod_namespace());
        grant.set_pod_name(pod.name());
        grant.set_container(container.name());
      }
    }
  }
  return listing;
}

}  // namespace

void Auditor::AuditSoon() {
  retry_delay_ = kFirstRetry;
  Schedule(kBatchDelay);
}

void Auditor::AuditNow(Instant deadline) {
  latest_ = {};
  urgent_until_ = deadline;
  calling_ ? run_.Restart() : run_.Request();
}

Async<> Auditor::AuditAndWait(Instant deadline) {
  AuditNow(deadline);
  return audited_.Wait(loop_, deadline, [this, before = audits_] { return audits_ > before; });
}

void Auditor::OnGrant() {
  outdated_ = true;
  due_ = Instant::max();
  AuditSoon();
}

void Auditor::Schedule(Duration delay) {
  if (due_ <= loop_.now() + delay) return;
  due_ = loop_.now() + delay;
  timer_ = loop_.After(delay, [this] { run_.Request(); });
}

Async<> Auditor::Run() {
  const Instant give_up = loop_.now() + kThrottledPatience;
  api::ClusterState cluster;
  absl::StatusOr<v1::PodList> list;
  for (calling_ = true;;) {
    // This call covers everything that has happened so far.
    outdated_ = false;
    due_ = Instant::max();
    timer_.Cancel();
    cluster = node_.cluster;
    list = co_await ports_.list_pods();
    if (outdated_ || !absl::IsResourceExhausted(list.status()) || loop_.now() >= give_up) break;
    co_await Sleep(loop_, kThrottledPause);
  }
  calling_ = false;
  if (outdated_) co_return;

  const absl::Status status =
      WithContext("kubelet's pod resources cannot be listed (kubelet.root)", list.status());
  if (!list.ok()) {
    if (!latest_.listing.ok()) latest_.listing = status;
    if (loop_.now() < urgent_until_) retry_delay_ = kFirstRetry;
  }
  if (!list.ok() || !Reconcile(*list, cluster)) {
    Schedule(retry_delay_);
    const Duration longest = node_.settings.kubernetes.enabled ? 60s : 10s;
    retry_delay_ = std::min(2 * retry_delay_, longest);
  }
  answered_ |= list.ok();
  problem_ = MessageOf(status);
  if (++audits_ == 1 || !list.ok()) store_.Flush();
  audited_.Notify();
  on_audit_();
}

// Returns false if asking again later could tell more.
bool Auditor::Reconcile(const v1::PodList& list, const api::ClusterState& cluster) {
  latest_.without_pods = !cluster.pods_current();
  Listing& listing = latest_.listing.emplace(Translate(list, node_));
  DropGrantsOfFinishedPods(cluster, listing);
  const bool settled =
      reconciler_.Reconcile(listing, cluster, *node_.inventory, loop_.now(), store_.Edit());
  if (CanRecoverLedger(listing, cluster, node_.settings)) store_.MarkRecovered();
  return settled && !store_.lost();
}

}  // namespace npud::plugin
