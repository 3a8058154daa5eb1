#include "services/sync/device_info/device_info_writer.h"

#include <algorithm>

#include "common/base/text.h"
#include "services/sync/device_info/device_info.h"
#include "services/sync/device_info/isolation.h"

namespace npud::sync {
namespace {

// An object's resourceVersion rises, which shows up a watch event that is older than our write.
uint64_t VersionNumber(const Json& object) {
  return ParseInteger<uint64_t>(kube::VersionOf(object)).value_or(0);
}

}  // namespace

DeviceInfoWriter::DeviceInfoWriter(kube::Client& client, rpc::Client& monitor,
                                   const NodeState& state, Task on_recorded)
    : loop_(client.loop()),
      client_(client),
      state_(state),
      on_recorded_(std::move(on_recorded)),
      ref_(DeviceInfoRef(state.settings)),
      lingering_(state.settings.driver.poll_period + 1s),  // The write may have to wait a second.
      edits_(loop_, monitor, kIsolatedKey, [this] { Request(); }),
      queue_(loop_, "write the ConfigMap", [this](const std::string&) { return Reconcile(); }),
      informer_(client, {.selector = {ref_.kind, ref_.ns, ref_.name}}, [this] { OnInformer(); }) {}

void DeviceInfoWriter::OnStateChanged() {
  started_ = true;
  lingering_.Observe(state_.hardware, loop_.now());
  Request();
}

void DeviceInfoWriter::OnInformer() {
  if (!informer_.synced() || (recorded_ && !informer_.status().ok())) return;
  const Json& seen = informer_.Get();
  if (seen.is_null() || VersionNumber(seen) > VersionNumber(stored_)) Store(seen);
  Request();
}

void DeviceInfoWriter::Store(Json config_map) {
  stored_ = std::move(config_map);
  update_time_ = std::max(update_time_, UpdateTimeOf(stored_));
  if (recorded_ && stored_.is_null()) return;  // Deleting the ConfigMap releases nothing.
  recorded_ = RecordedIsolation(state_.names, stored_);
  on_recorded_();
}

Async<absl::Status> DeviceInfoWriter::Reconcile() {
  if (!started_ || !recorded_) co_return absl::OkStatus();
  if (stale_) co_return co_await Reread();
  // Not awaited: a dead monitor must not stop the heartbeat.
  edits_.Update(IsolationEdits(state_, stored_), [this](const Edit& edit) {
    return IsIsolated(*FindChip(state_.hardware, edit.chip)) == edit.isolate;
  });
  const Instant now = loop_.now();
  if (const std::optional<Instant> expiry = lingering_.NextExpiry(now)) {
    expiry_ = loop_.After(std::chrono::ceil<Duration>(*expiry - now), [this] { Request(); });
  }
  if (!heartbeat_due_ && Wanted(UpdateTimeOf(stored_)) == MembersAt(stored_)) {
    write_status_ = absl::OkStatus();
  } else if (now < limiter_.ready_at()) {
    co_await kube::SleepUntil(loop_, limiter_.ready_at());
    Request();
  } else {
    limiter_.Take(now);
    co_return co_await Write();
  }
  co_return absl::OkStatus();
}

Async<absl::Status> DeviceInfoWriter::Reread() {
  const absl::StatusOr<Json> config_map = co_await client_.Get(ref_);
  if (!config_map.ok() && !absl::IsNotFound(config_map.status())) co_return config_map.status();
  stale_ = false;
  Store(config_map.value_or(Json()));
  Request();
  co_return absl::OkStatus();
}

Async<absl::Status> DeviceInfoWriter::Write() {
  JsonObject wanted = Wanted(std::max(UnixMillis() / 1000, update_time_ + 1));
  const auto result = co_await (stored_.is_null() ? client_.Create(ref_, std::move(wanted))
                                                  : client_.Update(ref_, std::move(wanted)));
  write_status_ = result.status();
  stale_ = !result.ok();
  CO_RETURN_IF_ERROR(write_status_);
  if (VersionNumber(*result) >= VersionNumber(stored_)) Store(*result);
  heartbeat_due_ = false;
  // Jitter, so that nodes do not write in step.
  const Duration period = state_.settings.kubernetes.heartbeat;
  heartbeat_ = loop_.After(RandomDuration(period * 3 / 4, period), [this] {
    heartbeat_due_ = true;
    Request();
  });
  co_return absl::OkStatus();
}

// The stored object with our keys replaced, so that whatever else people put there stays.
JsonObject DeviceInfoWriter::Wanted(int64_t update_time) const {
  JsonObject wanted = MembersAt(stored_);
  kube::Section(kube::Section(wanted, "metadata"), "labels")["mx-consumer-cim"] = "true";
  JsonObject& data = kube::Section(wanted, "data");
  const std::vector<api::Chip> chips = lingering_.Apply(state_.hardware, loop_.now());
  if (!state_.hardware.has_dpus()) data.erase("DpuInfoCfg");
  for (const auto& [key, value] : DeviceInfoData(state_, chips, update_time)) data[key] = value;
  if (edits_.pending()) return wanted;

  const std::string isolated = IsolatedList(state_);
  data[kIsolatedKey] = isolated;
  data[kReasonsKey] = ReasonsJson(state_, chips);
  JsonObject& metadata = kube::Section(wanted, "metadata");
  JsonObject& annotations = kube::Section(metadata, "annotations");
  annotations[kLastIsolatedAnnotation] = isolated;
  if (isolated.empty()) annotations.erase(kLastIsolatedAnnotation);
  if (annotations.empty()) metadata.erase("annotations");
  return wanted;
}

}  // namespace npud::sync
