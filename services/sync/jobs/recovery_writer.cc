#include "services/sync/jobs/recovery_writer.h"

#include "common/base/log.h"
#include "common/base/proto.h"

namespace npud::sync {
namespace {

kube::Ref MapOf(const char* prefix, const api::JobRecovery& recovery) {
  return {kube::kConfigMap, recovery.pod_namespace(), prefix + recovery.job()};
}

Async<> WriteFaultConfig(kube::Client& client, const api::JobRecovery& recovery) {
  const kube::Ref ref = MapOf(kFaultConfigPrefix, recovery);
  absl::StatusOr<Json> map = co_await client.Get(ref);
  if (map.ok())
    map = co_await client.Update(ref, NextFaultConfig(*map, recovery, UnixMillis() / 1000));
  // Most jobs have no such map, and none needs it in order to stop.
  if (!map.ok() && !absl::IsNotFound(map.status())) {
    log::Warning("cannot write {}/{}: {}", ref.ns, ref.name, map.status());
  }
}

}  // namespace

RecoveryWriter::RecoveryWriter(kube::Client& client, const NodeState& state, Task on_receipt)
    : client_(client),
      state_(state),
      on_receipt_(std::move(on_receipt)),
      queue_(client.loop(), "tell a job of recovery",
             std::bind_front(&RecoveryWriter::Reconcile, this)) {}

void RecoveryWriter::OnStateChanged() {
  std::map<std::string, Entry> old = std::exchange(entries_, {});
  for (const api::JobRecovery& recovery : state_.hardware.recoveries()) {
    const Entry& before = old[recovery.token()];
    if (!SameMessage(before.recovery, recovery)) queue_.Add(recovery.token());
    entries_[recovery.token()] = {recovery, before.receipt};
  }
}

void RecoveryWriter::OnJobMapChanged() {
  for (const auto& [token, entry] : entries_) queue_.Add(token);
}

void RecoveryWriter::AddReceipts(api::ClusterState& snapshot) const {
  for (const auto& [token, entry] : entries_) {
    if (entry.receipt) *snapshot.add_recovery_receipts() = *entry.receipt;
  }
}

// Read, modify, write with the version as a precondition, as the job's other nodes write too.
Async<absl::Status> RecoveryWriter::Reconcile(const std::string& token) {
  if (!entries_.contains(token)) co_return absl::OkStatus();
  const api::JobRecovery recovery = entries_.at(token).recovery;
  const kube::Ref ref = MapOf(kResetConfigPrefix, recovery);
  const absl::StatusOr<Json> map = co_await client_.Get(ref);
  if (!map.ok() && !absl::IsNotFound(map.status())) co_return map.status();
  const ResetConfigStep step = NextResetConfig(map.value_or(Json()), recovery,
                                               state_.settings.node.name, UnixMillis() / 1000);
  if (step.starts) co_await WriteFaultConfig(client_, recovery);
  if (!step.update.is_null()) {
    CO_RETURN_IF_ERROR((co_await client_.Update(ref, step.update.get_object())).status());
  }
  if (entries_.contains(token)) entries_.at(token).receipt = step.receipt;
  on_receipt_();
  co_return absl::OkStatus();
}

}  // namespace npud::sync
