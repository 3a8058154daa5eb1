#include "services/sync/jobs/recovery_writer.h"

#include "common/base/log.h"
#include "common/base/proto.h"

namespace npud::sync {
namespace {

kube::Ref MapOf(const char* prefix, const api::JobRecovery& recovery) {
  return {kube::kConfigMap, recovery.pod_namespace(), prefix + recovery.job()};
}

}  // namespace

RecoveryWriter::RecoveryWriter(Loop& loop, kube::Client& client, const View& view, Task on_receipt)
    : client_(client),
      view_(view),
      on_receipt_(std::move(on_receipt)),
      queue_(loop, "tell a job of recovery", std::bind_front(&RecoveryWriter::Reconcile, this)) {}

void RecoveryWriter::OnViewChanged() {
  std::map<std::string, Entry> old = std::exchange(entries_, {});
  for (const api::JobRecovery& recovery : view_.hardware.recoveries()) {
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

// Reads afresh and writes with the version as a precondition, as the job's other nodes write too.
std::optional<Handle> RecoveryWriter::Reconcile(const std::string& token, const Done& done) {
  if (!entries_.contains(token)) return std::nullopt;
  const api::JobRecovery recovery = entries_.at(token).recovery;
  const kube::Ref ref = MapOf(kResetConfigPrefix, recovery);
  request_ = client_.Get(ref, [=, this](const absl::StatusOr<Json>& map) {
    if (!map.ok() && !absl::IsNotFound(map.status())) {
      done(map.status());
      return;
    }
    const ResetConfigStep step = NextResetConfig(map.value_or(Json()), recovery,
                                                 view_.settings.node.name, UnixMillis() / 1000);
    const Task write = [=, this] {
      request_ = client_.Update(ref, step.update, [=, this](const absl::StatusOr<Json>& result) {
        result.ok() ? Finish(step.receipt, done) : done(result.status());
      });
    };
    if (step.update.is_null()) {
      Finish(step.receipt, done);
    } else if (step.starts) {
      WriteFaultConfig(recovery, write);
    } else {
      write();
    }
  });
  return Handle();
}

// Most jobs have no such map, and none needs it in order to stop.
void RecoveryWriter::WriteFaultConfig(const api::JobRecovery& recovery, const Task& then) {
  const kube::Ref ref = MapOf(kFaultConfigPrefix, recovery);
  const auto go_on = [ref, then](const absl::StatusOr<Json>& result) {
    if (!result.ok() && !absl::IsNotFound(result.status())) {
      log::Warning("cannot write {}/{}: {}", ref.ns, ref.name, result.status());
    }
    then();
  };
  request_ = client_.Get(ref, [=, this](const absl::StatusOr<Json>& map) {
    if (map.ok()) {
      request_ = client_.Update(ref, NextFaultConfig(*map, recovery, UnixMillis() / 1000), go_on);
    } else {
      go_on(map);
    }
  });
}

void RecoveryWriter::Finish(const api::RecoveryReceipt& receipt, const Done& done) {
  if (entries_.contains(receipt.token())) entries_.at(receipt.token()).receipt = receipt;
  on_receipt_();
  done(absl::OkStatus());
}

}  // namespace npud::sync
