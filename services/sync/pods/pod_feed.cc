#include "services/sync/pods/pod_feed.h"

#include <algorithm>

#include "common/base/log.h"

namespace npud::sync {

PodFeed::PodFeed(Loop& loop, const std::vector<Choice>& choices, Task on_change)
    : loop_(loop), on_change_(std::move(on_change)) {
  for (const Choice& choice : choices) slots_.push_back({.choice = choice});
  Start(slots_.front());
}

void PodFeed::Start(Slot& slot) {
  slot.status = absl::OkStatus();
  slot.source = slot.choice.start([this, &slot](absl::StatusOr<std::vector<Json>> pods) {
    pods.ok() ? OnPods(slot, *std::move(pods)) : OnFailure(slot, pods.status());
  });
}

void PodFeed::OnPods(Slot& slot, std::vector<Json> pods) {
  if (active_ != &slot) log::Info("reading pods from {}", slot.choice.name);
  active_ = &slot;
  slot.status = absl::OkStatus();
  slot.logged = absl::StatusCode::kOk;
  for (Slot* worse = &slot; worse != &slots_.back();) (++worse)->source.reset();
  pods_ = std::move(pods);
  on_change_();
  Answer(absl::OkStatus());
}

void PodFeed::OnFailure(Slot& slot, const absl::Status& status) {
  slot.status = status;
  // Most kubelets have no PodsAPI, which is not worth a warning.
  if (std::exchange(slot.logged, status.code()) != status.code() && !absl::IsNotFound(status)) {
    log::Warning("cannot read pods from {}: {}", slot.choice.name, status);
  }
  if (Slot* next = &slot + 1; &slot != &slots_.back() && !next->source) Start(*next);
  if (active_ == &slot) {
    active_ = nullptr;
    on_change_();
  }
  if (std::ranges::none_of(slots_, [](const Slot& one) { return one.status.ok(); })) Answer(status);
}

void PodFeed::Refresh(Done done) {
  waiting_.push_back(std::move(done));
  for (Slot& slot : slots_) {
    if (!slot.source || (active_ && active_ != &slot)) continue;
    slot.status = absl::OkStatus();
    slot.source->Refresh();
  }
}

void PodFeed::Answer(const absl::Status& status) {
  for (const Done& done : std::exchange(waiting_, {})) done(status);
}

void PodFeed::StartAudits(const std::string& node, Duration period) {
  const Duration jitter(std::hash<std::string>()(node) % period.count());
  audit_ = Spawn(loop_, Audit(period / 2 + jitter, period));
}

Async<> PodFeed::Audit(Duration first, Duration period) {
  for (Duration delay = first;; delay = period) {
    co_await Sleep(loop_, delay);
    if (active_ && waiting_.empty()) active_->source->Audit();
  }
}

}  // namespace npud::sync
