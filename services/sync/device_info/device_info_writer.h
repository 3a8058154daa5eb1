// Keeps the device-info ConfigMap true, and hands operators' edits of it to the monitor.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "common/kube/cluster.h"
#include "common/kube/rate_limiter.h"
#include "common/rpc/client.h"
#include "protos/cluster.pb.h"
#include "services/sync/device_info/lingering_faults.h"
#include "services/sync/shared/node_state.h"

namespace npud::sync {

class DeviceInfoWriter {
 public:
  // `on_recorded` is called when recorded() may have changed.
  DeviceInfoWriter(Loop& loop, kube::Cluster& cluster, rpc::Client& monitor, const View& view,
                   Task on_recorded);

  // Nothing is written before the first call, which needs hardware and holdings in the view.
  void OnViewChanged();

  // Nothing until the ConfigMap, or its absence, has been read.
  const std::optional<api::RecordedIsolation>& recorded() const { return recorded_; }
  // The ConfigMap as the server shows it.
  const kube::Cache& cache() const { return *cache_; }
  // Why what is published may be out of date.
  absl::Status status() const { return cache_->status().ok() ? write_status_ : cache_->status(); }

 private:
  using Done = kube::WorkQueue::Done;

  void OnCache();
  void Adopt(Json config_map);
  void Request() { queue_.Add(ref_.name); }
  std::optional<Handle> Reconcile(const Done& done);
  Handle Reread(const Done& done);
  void ForwardEdits();
  Json Wanted(int64_t update_time) const;
  Handle Write(const Done& done);

  Loop& loop_;
  kube::Client& client_;
  rpc::Client& monitor_;
  const View& view_;
  Task on_recorded_;
  const kube::Ref ref_;

  Json stored_;         // The newest that the server has shown us; null if there is none.
  bool stale_ = false;  // A write failed, so `stored_` may not be the newest.
  std::optional<api::RecordedIsolation> recorded_;
  bool started_ = false;
  bool heartbeat_due_ = true;
  int64_t update_time_ = 0;
  absl::Status write_status_;
  LingeringFaults lingering_;
  // UpdateTime counts seconds and must rise with each write, so the burst is its greatest lead.
  kube::Pace pace_{4, 1s};

  std::map<int, bool> forwarded_;  // Edits that the monitor has accepted.
  bool edits_pending_ = false;
  std::optional<Handle> forwarding_;

  Handle heartbeat_;
  Handle expiry_;
  kube::WorkQueue queue_;
  std::unique_ptr<kube::Cache> cache_;
};

}  // namespace npud::sync
