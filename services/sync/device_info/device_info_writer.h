// Keeps the device-info ConfigMap up to date, and hands operators' edits of it to the monitor.
#pragma once

#include "common/kube/informer.h"
#include "common/kube/work_queue.h"
#include "protos/cluster.pb.h"
#include "services/sync/device_info/lingering_faults.h"
#include "services/sync/shared/edit_forwarder.h"
#include "services/sync/shared/node_state.h"

namespace npud::sync {

class DeviceInfoWriter {
 public:
  // `on_recorded` is called when recorded() may have changed.
  DeviceInfoWriter(kube::Client& client, rpc::Client& monitor, const NodeState& state,
                   Task on_recorded);

  // Nothing is written before the first call, which needs hardware and holdings in the state.
  void OnStateChanged();

  // Nothing until the ConfigMap, or its absence, has been read.
  const std::optional<api::RecordedIsolation>& recorded() const { return recorded_; }
  // The ConfigMap as the server shows it.
  const kube::Informer& informer() const { return informer_; }
  // Why what is published may be out of date.
  absl::Status status() const {
    return informer_.status().ok() ? write_status_ : informer_.status();
  }

 private:
  void OnInformer();
  void Store(Json config_map);
  void Request() { queue_.Add(ref_.name); }
  Async<absl::Status> Reconcile();
  Async<absl::Status> Reread();
  Async<absl::Status> Write();
  JsonObject Wanted(int64_t update_time) const;

  Loop& loop_;
  kube::Client& client_;
  const NodeState& state_;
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
  // UpdateTime counts seconds and must rise with each write, so it runs ahead by the burst at most.
  kube::RateLimiter limiter_{4, 1s};

  EditForwarder edits_;
  Handle heartbeat_;
  Handle expiry_;
  kube::WorkQueue queue_;
  kube::Informer informer_;
};

}  // namespace npud::sync
