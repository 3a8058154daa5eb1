#include "services/plugin/engine/engine.h"

#include "common/base/log.h"
#include "common/base/proto.h"
#include "common/npu/family.h"

namespace npud::plugin {

Engine::Engine(Loop& loop, const Settings& settings, Metrics& metrics, Ports ports,
               CustomNames names, const std::optional<api::SavedLedger>& saved)
    : loop_(loop),
      ports_(std::move(ports)),
      all_names_(std::move(names)),
      node_{settings},
      store_(loop, node_, ports_, saved, [this] { Publish(); }),
      auditor_(loop, node_, ports_, store_, [this] { finder_.OnNews(); }),
      finder_(loop, node_, holdings(), auditor_.latest(), [this] { return RefreshPods(); }),
      slicer_(loop, node_, ports_, store_),
      quotas_(loop, node_, store_),
      allocator_(loop, node_, ports_, metrics, store_, auditor_, finder_, slicer_, quotas_) {
  if (saved) node_.cluster.set_container_runtime(saved->container_runtime());
  findings_.set_incomplete(settings.duplicates.enabled);
}

void Engine::OnHardware(const api::Hardware& hardware, bool live) {
  if (!live || !HasChips(hardware)) {
    // A grace period, so that a restart of the monitor rejects no pod.
    if (!grace_)
      grace_ = loop_.After(node_.settings.allocation.monitor_grace, [this] { OnMonitorGone(); });
    return;
  }
  grace_.reset();
  monitor_gone_ = false;
  store_.Flush();
  if (node_.inventory && status_.ok() && node_.inventory->UpdateHealth(hardware)) return;

  absl::StatusOr<Inventory> inventory = Inventory::Of(hardware, node_.settings);
  const absl::Status before = std::exchange(status_, inventory.status());
  if (!inventory.ok()) {
    if (status_ != before) log::Error("{}", status_);
    OnMonitorGone();
    return;
  }
  const std::optional<Inventory> old = std::exchange(node_.inventory, *std::move(inventory));
  if (!old) {
    node_.names = all_names_.For(TraitsOf(hardware).type);
    auditor_.AuditNow();
  } else if (before.ok() && old->SameDevices(*node_.inventory)) {
    return;
  } else {
    auditor_.AuditSoon();
  }
  ports_.prepare_injection();
}

void Engine::OnMonitorGone() {
  if (!node_.inventory || std::exchange(monitor_gone_, true)) return;
  log::Error("the monitor's chips are unknown; free chips are withheld");
  store_.Flush();
}

void Engine::OnCluster(const api::ClusterState& cluster, bool live) {
  api::ClusterState& known = node_.cluster;
  const std::string before = SerializeInOrder(known);
  known.set_pods_current(live && cluster.pods_current());
  if (known.pods_current()) {
    *known.mutable_pods() = cluster.pods();
    *known.mutable_other_pods() = cluster.other_pods();
    *known.mutable_slow_node_environment() = cluster.slow_node_environment();
  }
  const std::string& runtime = cluster.container_runtime();
  if (!runtime.empty() && runtime != known.container_runtime()) {
    known.set_container_runtime(runtime);
    if (node_.inventory) ports_.prepare_injection();
  }
  if (!node_.inventory || before == SerializeInOrder(known)) return;
  auditor_.AuditSoon();
  finder_.OnNews();
}

Async<bool> Engine::RefreshPods() {
  const absl::StatusOr<api::ClusterState> cluster = co_await ports_.read_pods();
  if (cluster.ok()) OnCluster(*cluster, /*live=*/true);
  co_return cluster.ok();
}

void Engine::OnFindings(const api::Findings& findings, bool live) {
  findings_ = findings;
  if (!live) findings_.set_incomplete(true);
  store_.Flush();
}

void Engine::OnKubeletConnected() {
  allocator_.OnKubeletConnected();
  auditor_.AuditSoon();
}

void Engine::Publish() {
  if (!auditor_.tried()) return;
  api::Findings findings = findings_;
  if (!auditor_.answered()) findings.set_incomplete(true);
  store_.Restrict(findings, monitor_gone_);
  ports_.publish_devices();
  if (!store_.lost()) ports_.publish_holdings(holdings());
  if (node_.settings.shadow) return;
  slicer_.CollectGarbage();
  quotas_.CollectGarbage();
}

}  // namespace npud::plugin
