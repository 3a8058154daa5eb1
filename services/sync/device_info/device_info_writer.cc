#include "services/sync/device_info/device_info_writer.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/base/text.h"
#include "protos/hardware.rpc.h"
#include "services/sync/device_info/device_info.h"
#include "services/sync/device_info/isolation.h"

namespace npud::sync {
namespace {

constexpr Duration kMonitorTimeout = 10s;

// The server's versions of one object rise, so an event that trails our own write can be told.
uint64_t VersionNumber(const Json& object) {
  return ParseInteger<uint64_t>(kube::VersionOf(object)).value_or(0);
}

}  // namespace

DeviceInfoWriter::DeviceInfoWriter(Loop& loop, kube::Cluster& cluster, rpc::Client& monitor,
                                   const View& view, Task on_recorded)
    : loop_(loop),
      client_(cluster.client()),
      monitor_(monitor),
      view_(view),
      on_recorded_(std::move(on_recorded)),
      ref_(DeviceInfoRef(view.settings)),
      lingering_(view.settings.driver.poll_period + 1s),  // The write may have to wait a second.
      queue_(loop, "write the ConfigMap",
             [this](const std::string&, const Done& done) { return Reconcile(done); }),
      cache_(cluster.Watch({.scope = {ref_.kind, ref_.ns, ref_.name}}, [this] { OnCache(); })) {}

void DeviceInfoWriter::OnViewChanged() {
  started_ = true;
  lingering_.Note(view_.hardware, SteadyClock::now());
  Request();
}

void DeviceInfoWriter::OnCache() {
  if (!cache_->synced() || (recorded_ && !cache_->status().ok())) return;
  const Json* seen = cache_->Get();
  if (!seen || VersionNumber(*seen) > VersionNumber(stored_)) Adopt(seen ? *seen : Json());
  Request();
}

void DeviceInfoWriter::Adopt(Json config_map) {
  stored_ = std::move(config_map);
  update_time_ = std::max(update_time_, UpdateTimeOf(stored_));
  if (recorded_ && stored_.is_null()) return;  // Deleting the ConfigMap releases nothing.
  recorded_ = RecordedIsolation(view_.names, stored_);
  on_recorded_();
}

std::optional<Handle> DeviceInfoWriter::Reconcile(const Done& done) {
  if (!started_ || !recorded_) return std::nullopt;
  if (stale_) return Reread(done);
  ForwardEdits();
  const Instant now = SteadyClock::now();
  if (const std::optional<Instant> expiry = lingering_.NextExpiry(now)) {
    expiry_ = loop_.After(std::chrono::ceil<Duration>(*expiry - now), [this] { Request(); });
  }
  if (!heartbeat_due_ && Wanted(UpdateTimeOf(stored_)) == stored_) {
    write_status_ = absl::OkStatus();
    return std::nullopt;
  }
  if (const Duration wait = pace_.Wait(now); wait > 0ms) {
    return queue_.Postpone(ref_.name, wait, done);
  }
  pace_.Count(now);
  return Write(done);
}

Handle DeviceInfoWriter::Reread(const Done& done) {
  return client_.Get(ref_, [this, done](const absl::StatusOr<Json>& config_map) {
    stale_ = !config_map.ok() && !absl::IsNotFound(config_map.status());
    if (!stale_) {
      Adopt(config_map.value_or(Json()));
      Request();
    }
    done(stale_ ? config_map.status() : absl::OkStatus());
  });
}

// One at a time, and beside the writes: a dead monitor must not stop the heartbeat.
void DeviceInfoWriter::ForwardEdits() {
  std::map<int, bool> edits = IsolationEdits(view_, stored_);
  std::erase_if(forwarded_, [&](const auto& old) { return !edits.contains(old.first); });
  std::erase_if(edits, [this](const auto& edit) {
    return forwarded_.contains(edit.first) ||
           IsIsolated(*FindChip(view_.hardware, edit.first)) == edit.second;
  });
  edits_pending_ = !edits.empty();
  if (!edits_pending_ || forwarding_) return;

  const auto [chip, isolate] = *edits.begin();
  const auto reply = [this, chip, isolate](const absl::StatusOr<api::Empty>& result) {
    if (result.ok()) {
      forwarded_[chip] = isolate;
    } else {
      log::Warning("the edit of {} for chip {} waits for the monitor: {}", kIsolatedKey, chip,
                   result.status());
    }
    // The pause lets the monitor's new snapshot arrive, or spaces the next try.
    forwarding_ = loop_.After(result.ok() ? 10ms : 2s, [this] {
      forwarding_.reset();
      Request();
    });
  };
  if (isolate) {
    api::IsolateRequest request;
    request.set_chip(chip);
    request.set_reason(std::string("listed in ") + kIsolatedKey);
    forwarding_ = monitor_.Call(api::Monitor::kIsolate, request, kMonitorTimeout, reply);
  } else {
    api::ReleaseRequest request;
    request.set_chip(chip);
    forwarding_ = monitor_.Call(api::Monitor::kRelease, request, kMonitorTimeout, reply);
  }
}

// The stored object with our keys replaced, so that whatever else people put there stays.
Json DeviceInfoWriter::Wanted(int64_t update_time) const {
  JsonObject data = MembersAt(stored_, "data");
  JsonObject labels = MembersAt(stored_, "metadata", "labels");
  JsonObject annotations = MembersAt(stored_, "metadata", "annotations");
  const std::vector<api::Chip> chips = lingering_.Show(view_.hardware, SteadyClock::now());
  if (!view_.hardware.has_dpus()) data.erase("DpuInfoCfg");
  for (const auto& [key, value] : DeviceInfoData(view_, chips, update_time)) data[key] = value;
  labels["mx-consumer-cim"] = "true";
  if (!edits_pending_) {
    const std::string isolated = IsolatedList(view_);
    data[kIsolatedKey] = isolated;
    data[kReasonsKey] = ReasonsJson(view_, chips);
    annotations[kLastIsolatedAnnotation] = isolated;
    if (isolated.empty()) annotations.erase(kLastIsolatedAnnotation);
  }

  JsonObject metadata = MembersAt(stored_, "metadata");
  metadata["labels"] = std::move(labels);
  metadata["annotations"] = annotations;
  if (annotations.empty()) metadata.erase("annotations");
  JsonObject wanted = MembersAt(stored_);
  wanted["metadata"] = std::move(metadata);
  wanted["data"] = std::move(data);
  return wanted;
}

Handle DeviceInfoWriter::Write(const Done& done) {
  Json wanted = Wanted(std::max(UnixMillis() / 1000, update_time_ + 1));
  const auto reply = [this, done](const absl::StatusOr<Json>& result) {
    write_status_ = result.status();
    stale_ = !result.ok();
    if (result.ok()) {
      if (VersionNumber(*result) >= VersionNumber(stored_)) Adopt(*result);
      heartbeat_due_ = false;
      // Or nodes that once wrote in the same instant would do so for ever.
      const Duration period = view_.settings.kubernetes.heartbeat;
      heartbeat_ = loop_.After(RandomDuration(period * 3 / 4, period), [this] {
        heartbeat_due_ = true;
        Request();
      });
    }
    done(result.status());
  };
  return stored_.is_null() ? client_.Create(ref_, std::move(wanted), reply)
                           : client_.Update(ref_, std::move(wanted), reply);
}

}  // namespace npud::sync
