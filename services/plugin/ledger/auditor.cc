#include "services/plugin/ledger/auditor.h"

#include <algorithm>

namespace npud::plugin {
namespace {

constexpr Duration kListTimeout = 2s;
// kubelet allows 100 calls a second, from all its clients together.
constexpr Duration kRefusalPause = 10ms;
constexpr Duration kGatherTime = 25ms;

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

}  // namespace

Auditor::Auditor(Loop& loop, Books& books)
    : loop_(loop),
      books_(books),
      kubelet_(loop, books.settings),
      reconciler_(books.settings),
      backoff_(2 * kGatherTime, books.settings.kubernetes.enabled ? 1min : 10s) {}

void Auditor::Audit(Done done) {
  done_ = std::move(done);
  asking_ = true;
  Ask(SteadyClock::now() + kListTimeout);
}

void Auditor::Request() {
  backoff_.Reset();
  if (std::exchange(requested_, true) || asking_) return;
  activity_ = loop_.After(kGatherTime, [this] { Audit(nullptr); });
}

void Auditor::OnGrant() {
  if (!done_) asking_ = requested_ = false;
  Request();
}

void Auditor::Ask(Instant deadline) {
  requested_ = false;
  const auto before = std::make_shared<api::ClusterState>(books_.cluster);
  activity_ = kubelet_.List(kListTimeout, [this, deadline,
                                           before](const absl::StatusOr<v1::PodList>& list) {
    const Instant now = SteadyClock::now();
    if (absl::IsResourceExhausted(list.status()) && now < deadline) {
      activity_ = loop_.After(kRefusalPause, [this, deadline] { Ask(deadline); });
    } else if (!list.ok()) {
      Finish(WithContext("kubelet's pod resources cannot be listed (kubelet.root)", list.status()),
             /*settled=*/false);
    } else {
      Listing listing = Translate(*list);
      DropGrantsOfFinishedPods(*before, listing);
      const bool settled =
          reconciler_.Reconcile(listing, *before, *books_.inventory, now, books_.ledger);
      books_.ledger_lost &= !TellsEveryHolding(listing, *before, books_.settings);
      Finish(std::move(listing), settled && !books_.ledger_lost);
    }
  });
}

void Auditor::Finish(absl::StatusOr<Listing> listing, bool settled) {
  asking_ = false;
  if (!std::exchange(tried_, true)) books_.ChangedUrgently();
  answered_ |= listing.ok();
  problem_ = MessageOf(listing.status());
  if (std::exchange(requested_, false)) {
    Request();
  } else if (!settled) {
    activity_ = loop_.After(backoff_.Next(), [this] { Audit(nullptr); });
  }
  books_.Changed();
  if (const Done done = std::exchange(done_, nullptr)) done(std::move(listing));
}

Listing Auditor::Translate(const v1::PodList& list) const {
  Listing listing;
  for (const v1::ListedPod& pod : list.pods()) {
    listing.pods.insert(pod.pod_namespace() + "/" + pod.name());
    for (const v1::ListedContainer& container : pod.containers()) {
      for (auto& [type, ids] : IdsByType(container, books_.names)) {
        if (ids.empty() || !books_.inventory->Find(type)) continue;
        std::ranges::sort(ids);
        api::Holding& grant = listing.grants.emplace_back();
        grant.set_pod_namespace(pod.pod_namespace());
        grant.set_pod_name(pod.name());
        grant.set_container(container.name());
        grant.set_type(type);
        for (std::string& id : ids) grant.add_kubelet_ids(std::move(id));
      }
    }
  }
  return listing;
}

}  // namespace npud::plugin
