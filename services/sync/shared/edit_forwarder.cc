#include "services/sync/shared/edit_forwarder.h"

#include "common/base/log.h"
#include "protos/hardware.rpc.h"

namespace npud::sync {

constexpr Duration kMonitorTimeout = 10s;

void EditForwarder::Update(const std::set<Edit>& edits,
                           const std::function<bool(const Edit&)>& in_effect) {
  std::erase_if(accepted_, [&](const Edit& edit) { return !edits.contains(edit); });
  pending_ = edits;
  std::erase_if(pending_, [&](const Edit& edit) {
    return accepted_.contains(edit) || (in_effect && in_effect(edit));
  });
  if (pending()) forward_.Request();
}

Async<> EditForwarder::Forward() {
  while (pending()) {
    const Edit edit = *pending_.begin();
    const auto result = co_await Await<absl::StatusOr<api::Empty>>(
        [&](const auto& reply) { return Send(edit, reply); });
    if (std::exchange(last_answer_, result.status()) != result.status() && !result.ok()) {
      log::Warning("the edit of {} for chip {} waits for the monitor: {}", place_, edit.chip,
                   result.status());
    }
    if (result.ok()) {
      pending_.erase(edit);
      accepted_.insert(edit);
      co_await Sleep(loop_, 10ms);  // lets the monitor's new snapshot arrive.
    } else {
      co_await Sleep(loop_, 2s);
      pending_.clear();
    }
    on_answer_();
  }
}

Handle EditForwarder::Send(const Edit& edit,
                           const std::function<void(absl::StatusOr<api::Empty>)>& reply) {
  if (edit.isolate) {
    api::IsolateRequest request;
    request.set_chip(edit.chip);
    request.set_reason("listed in " + place_);
    return monitor_.Call(api::Monitor::kIsolate, request, kMonitorTimeout, reply);
  }
  api::ReleaseRequest request;
  request.set_chip(edit.chip);
  request.set_scope(edit.scope);
  return monitor_.Call(api::Monitor::kRelease, request, kMonitorTimeout, reply);
}

}  // namespace npud::sync
