#include "services/monitor/watchers/identity_watcher.h"

#include "common/base/log.h"
#include "common/npu/family.h"
#include "services/monitor/faults/chip_history.h"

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
  const Reading* reading = state.ReadingOf(id());
  return state.MayBeDown(id()) || (reading != nullptr && reading->unwell() &&
                                   LevelsOf(state.policy, *state.FindChip(id())).unhealthy());
}

void IdentityWatcher::SetVnpus(const api::Chip& changed) {
  *identity_.chip.mutable_vnpus() = changed.vnpus();
  TellModel();
}

void IdentityWatcher::Start() {
  steps_ = {ReadVnpus};
  if (engine_.now().steady >= details_due_) {
    steps_ = {ReadModel, ReadDieId, ReadVnpus};
    steps_.insert(steps_.end(), DetailSteps().begin(), DetailSteps().end());
  }
  RunNextStep();
}

void IdentityWatcher::RunNextStep() {
  if (steps_.empty() || ShouldLeaveAlone()) {
    Finish();
    return;
  }
  const IdentityStep step = steps_.front();
  driver_.calls.Run(
      {"identity", {id()}, [this] { TellModel(); }},
      [step, dcmi = driver_.dcmi, paths = driver_.paths,
       identity = identity_]() mutable -> absl::StatusOr<Identity> {
        RETURN_IF_ERROR(step(dcmi, *paths, identity));
        return identity;
      },
      [this, step](absl::StatusOr<Identity> read) {
        if (read.ok()) {
          // They may have been changed since the job took its copy.
          if (step != ReadVnpus) *read->chip.mutable_vnpus() = identity_.chip.vnpus();
          identity_ = *std::move(read);
        }
        OnStep(step, read.status());
      });
}

void IdentityWatcher::OnStep(IdentityStep step, const absl::Status& status) {
  if (step == ReadModel) model_status_ = status;
  if (step == ReadDieId) die_status_ = status;
  if (step == ReadVnpus) vnpu_status_ = status;
  if (!model_status_.ok() || absl::IsDeadlineExceeded(status)) {
    Finish();
    return;
  }
  steps_.pop_front();
  if (step == ReadDieId) OnDieId();
  if (step == DetailSteps().back()) {
    complete_ = true;
    const Duration period = kPollsPerRefresh * settings_.driver.poll_period;
    details_due_ = engine_.now().steady + std::min(period, kRefreshPeriod).count();
  }
  // A chip that is known from before need not wait for its details.
  if (step == ReadVnpus && complete_ && !steps_.empty()) TellModel();
  RunNextStep();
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

void IdentityWatcher::Finish() {
  // A card may be replaced while it is off the bus.
  const Reading* reading = engine_.model().state().ReadingOf(id());
  if ((reading && reading->dropped) || MayBeIsolated()) details_due_ = 0;
  TellModel();
  refresh_.Done();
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
