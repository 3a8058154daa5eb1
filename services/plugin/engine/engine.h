// The plugin without its sockets and files: takes in the other services' snapshots, owns the state,
// and publishes. Everything else goes through the ports, so that the simulation runs this very
// code.
#pragma once

#include "services/plugin/device_plugin/allocator.h"

namespace npud::plugin {

class Engine {
 public:
  // Without `saved`, the holdings are recovered from kubelet's list and the pods' annotations.
  Engine(Loop& loop, const Settings& settings, Metrics& metrics, Ports ports, CustomNames names,
         const std::optional<api::SavedLedger>& saved);

  // `live` is false once the snapshot's publisher has gone.
  void OnHardware(const api::Hardware& hardware, bool live);
  void OnCluster(const api::ClusterState& cluster, bool live);
  void OnFindings(const api::Findings& findings, bool live);
  void OnKubeletConnected();
  void Republish() { store_.Flush(); }

  const NodeState& node() const { return node_; }
  const api::Holdings& holdings() const { return store_.holdings(); }
  const Auditor& auditor() const { return auditor_; }
  Allocator& allocator() { return allocator_; }
  bool knows_chips() const { return node_.inventory && !monitor_gone_; }
  // Why the settings do not fit the hardware.
  const absl::Status& status() const { return status_; }

 private:
  void OnMonitorGone();
  Async<bool> RefreshPods();
  void Publish();

  Loop& loop_;
  const Ports ports_;
  const CustomNames all_names_;
  NodeState node_;
  api::Findings findings_;
  bool monitor_gone_ = false;
  absl::Status status_;
  std::optional<Handle> grace_;
  LedgerStore store_;
  Auditor auditor_;
  PodFinder finder_;
  Slicer slicer_;
  QuotaFiles quotas_;
  Allocator allocator_;
};

}  // namespace npud::plugin
