#include "services/monitor/watchers/identity_watcher.h"

#include "common/base/log.h"
#include "common/npu/family.h"
#include "services/monitor/faults/chip_history.h"
#include "services/monitor/faults/faults.h"

namespace npud::monitor {
namespace {

// Addresses change rarely. They are read after this many polls, or this long if that is sooner.
constexpr int kPollsPerRefresh = 12;
constexpr Duration kRefreshPeriod = 1min;

template <typename Message>
void FillBlanks(Message saved, Message& fresh) {
  saved.MergeFrom(fresh);
  fresh = std::move(saved);
}

}  // namespace

IdentityWatcher::IdentityWatcher(const Settings& settings, Engine& engine,
                                 const DriverAccess& driver, const api::Chip& ids, Task on_told)
    : settings_(settings),
      engine_(engine),
      driver_(driver),
      on_told_(std::move(on_told)),
      identity_{.chip = ids} {
  const stored::Chip* saved = engine.model().state().FindChip(id());
  saved_ = saved != nullptr && saved->seen();
}

bool IdentityWatcher::ShouldLeaveAlone() const {
  const MonitorState& state = engine_.model().state();
  return state.MayBeDown(id()) || IsKnownBroken(state, id());
}

void IdentityWatcher::SetVnpus(const api::Chip& changed) {
  *identity_.chip.mutable_vnpus() = changed.vnpus();
  TellModel();
}

Async<> IdentityWatcher::Update() {
  if (engine_.now().steady >= details_due_) {
    co_await ReadEverything();
  } else {
    co_await Read(ReadVnpus, &vnpu_status_);
  }
  // A card may be replaced while it is off the bus.
  const Reading* reading = engine_.model().state().ReadingOf(id());
  if ((reading && reading->dropped) || MayBeIsolated()) details_due_ = 0;
  TellModel();
}

Async<> IdentityWatcher::ReadEverything() {
  if (!co_await Read(ReadModel, &model_status_) || !model_status_.ok()) co_return;
  if (!co_await Read(ReadDieId, &die_status_)) co_return;
  OnDieId();
  if (!co_await Read(ReadVnpus, &vnpu_status_)) co_return;
  if (complete_) TellModel();  // a chip that is known from before need not wait for its details
  for (const IdentityStep step : DetailSteps()) {
    if (!co_await Read(step)) co_return;
  }
  complete_ = true;
  const Duration period = kPollsPerRefresh * settings_.driver.poll_period;
  details_due_ = engine_.now().steady + std::min(period, kRefreshPeriod).count();
}

Async<bool> IdentityWatcher::Read(IdentityStep step, absl::Status* status) {
  if (ShouldLeaveAlone()) co_return false;
  absl::StatusOr<Identity> read = co_await driver_.Call(
      {"identity", {id()}, [this] { TellModel(); }},
      [step, identity = identity_](auto& dcmi, auto& paths) mutable -> absl::StatusOr<Identity> {
        RETURN_IF_ERROR(step(dcmi, paths, identity));
        return identity;
      });
  if (status) *status = read.status();
  if (!read.ok()) co_return !absl::IsDeadlineExceeded(read.status());
  // They may have been changed since the job took its copy.
  if (step != ReadVnpus) *read->chip.mutable_vnpus() = identity_.chip.vnpus();
  identity_ = *std::move(read);
  co_return true;
}

void IdentityWatcher::OnDieId() {
  Model& model = engine_.model();
  const std::string die_id = die_status_.ok() ? identity_.chip.die_id() : "";
  const bool changed = !die_id.empty() && model.OnDieId(id(), die_id);
  const api::Chip& known = model.state().FindChip(id())->description();
  if (changed) {
    log::Info("chip {} is now another one, with the die ID {}", id(), die_id);
    identity_.chip.set_product(known.product());
    complete_ = false;
  } else if (saved_ && identity_.board.chip_name() == model.stored().board().chip_name()) {
    FillBlanks(model.stored().board(), identity_.board);
    FillBlanks(known, identity_.chip);
    complete_ = true;
  }
  saved_ = false;
}

bool IdentityWatcher::MayBeIsolated() const {
  return !die_status_.ok() && MayBeAnIsolatedChip(engine_.model().state(), id());
}

std::string IdentityWatcher::Doubt() {
  if (!model_status_.ok()) return MessageOf(model_status_);
  if (MayBeIsolated())
    return "it may be an isolated chip that has moved: " + MessageOf(die_status_);
  if (!complete_) return "it has not told what it is yet";
  if (!vnpu_status_.ok()) return MessageOf(vnpu_status_);
  if (settings_.allocation.mixed_insert && identity_.chip.product().empty() &&
      TraitsOf(identity_.board.family()).mixed_insert) {
    return "its card does not tell its model, which allocation.mixedInsert needs";
  }
  // A container that was not given the host's /dev never sees the nodes of late chips.
  const Path node =
      driver_.paths->dev / fmt::format("davinci{}", driver_.dcmi.NodeNumberOf(identity_.chip));
  const bool has_node = Exists(node);
  had_device_node_ |= has_node;
  return has_node == had_device_node_ ? "" : node.string() + " has been removed";
}

void IdentityWatcher::TellModel() {
  Model& model = engine_.model();
  if (knows_model() && !saved_) model.OnDescribed(identity_.board, identity_.chip);
  model.OnDoubt(id(), Doubt());
  on_told_();
  engine_.Changed();
}

}  // namespace npud::monitor
