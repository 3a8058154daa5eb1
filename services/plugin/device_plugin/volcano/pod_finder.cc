#include "services/plugin/device_plugin/volcano/pod_finder.h"

#include "protos/cluster.rpc.h"
#include "services/plugin/inventory/schedule.h"

namespace npud::plugin {
namespace {

constexpr Duration kSearchTime = 3s;
// A watch normally brings the pod within milliseconds. Only after this is the API server asked.
constexpr Duration kWatchPatience = 250ms;
constexpr Duration kRefreshTimeout = 1s;
constexpr Duration kRelistPause = 50ms;

}  // namespace

void PodFinder::Find(const std::string& type, int size, Found found) {
  search_ = std::make_shared<Search>(Search{type, size, std::move(found)});
  search_->deadline =
      loop_.After(kSearchTime, [this] { Finish(WithContext(kNoValidPod, search_->unclear)); });
  RefreshAfter(kWatchPatience);
  List();
}

void PodFinder::List() {
  search_->listing.reset();
  search_->listed_blind = !books_.cluster.pods_current();
  auditor_.Audit([this, search = std::weak_ptr(search_)](absl::StatusOr<Listing> listing) {
    if (search.expired()) return;
    if (listing.ok()) {
      search_->listing = *std::move(listing);
      Try();
    } else {
      search_->unclear = listing.status();
      search_->relist = loop_.After(kRelistPause, [this] { List(); });
    }
  });
}

Handle PodFinder::Refresh(std::function<void(bool)> done) {
  return sync_->Call(
      api::Sync::kRefreshPods, {}, kRefreshTimeout,
      [this, done = std::move(done)](const absl::StatusOr<api::ClusterState>& cluster) {
        if (cluster.ok()) books_.SetCluster(*cluster, /*live=*/true);
        done(cluster.ok());
      });
}

void PodFinder::RefreshAfter(Duration delay) {
  search_->refresh = loop_.After(delay, [this] {
    search_->refresh = Refresh([this](bool ok) {
      search_->fresh |= ok;
      search_->api_unreachable = !ok;
      RefreshAfter(2 * kWatchPatience);
      Try();
    });
  });
}

void PodFinder::Try() {
  if (!search_ || !search_->listing) return;
  // Pods that are no longer kept current are used only once nothing better can be had.
  if (!books_.cluster.pods_current() && !search_->api_unreachable) {
    search_->unclear = absl::UnavailableError("the node's pods are not known");
    return;
  }
  if (search_->listed_blind && books_.cluster.pods_current()) {
    List();
    return;
  }
  absl::StatusOr<Admission> admission =
      admissions_.Identify({search_->type, search_->size, *search_->listing, books_.cluster,
                            books_.ledger.holdings(), search_->fresh});
  if (admission.ok()) {
    Finish(std::move(admission));
  } else {
    search_->unclear = admission.status();
  }
}

void PodFinder::Finish(absl::StatusOr<Admission> result) {
  const Found found = std::move(search_->found);
  search_.reset();
  found(std::move(result));
}

void PodFinder::LookAfresh(Task done) {
  look_ = Refresh([this, done = std::move(done)](bool) {
    auditor_.Audit([done](const absl::StatusOr<Listing>&) { done(); });
  });
}

}  // namespace npud::plugin
