#include "services/plugin/device_plugin/volcano/pod_finder.h"

#include "services/plugin/inventory/schedule.h"

namespace npud::plugin {

// A watch normally brings the pod within milliseconds. Only after this is the API server asked.
constexpr Duration kWatchPatience = 250ms;

Async<absl::StatusOr<Admission>> PodFinder::Find(std::string type, int size, Instant start,
                                                 Instant deadline) {
  fresh_ = api_unreachable_ = false;
  absl::StatusOr<Admission> found = Identify(type, size);
  if (!found.ok()) {
    const auto patience = std::chrono::ceil<Duration>(start + kWatchPatience - loop_.now());
    refreshing_ = Spawn(loop_, KeepRefreshing(std::max(patience, Duration::zero())));
    co_await news_.Wait(loop_, deadline, [&] { return (found = Identify(type, size)).ok(); });
    refreshing_.Cancel();
  }
  if (!found.ok()) co_return WithContext(kNoValidPod, found.status());
  admissions_.Begin(found->pod, *audit_.listing, node_.cluster);
  co_return found;
}

Async<> PodFinder::KeepRefreshing(Duration pause) {
  for (;; pause = 2 * kWatchPatience) {
    co_await Sleep(loop_, pause);
    api_unreachable_ = !co_await refresh_();
    fresh_ |= !api_unreachable_;
    OnNews();
  }
}

absl::StatusOr<Admission> PodFinder::Identify(const std::string& type, int size) const {
  RETURN_IF_ERROR(audit_.listing.status());
  // Once the pods are current, wait for an audit that has seen them. Stale ones are a last resort.
  if (node_.cluster.pods_current() ? audit_.without_pods : !api_unreachable_) {
    return absl::UnavailableError("the node's pods are not known");
  }
  return admissions_.Identify({type, size, *audit_.listing, node_.cluster, holdings_, fresh_});
}

}  // namespace npud::plugin
