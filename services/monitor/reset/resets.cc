#include "services/monitor/reset/resets.h"

#include <algorithm>

#include "common/npu/board.h"
#include "services/monitor/faults/faults.h"
#include "services/monitor/reset/job_recovery.h"
#include "services/monitor/reset/reset_budget.h"

namespace npud::monitor {
namespace {

using stored::Reset;

constexpr Duration kProbePeriod = 1s;
constexpr Duration kTimeToRepeatRequest = 30s;
constexpr Duration kTimeToStopProcesses = 60s;
constexpr Duration kTimeToVerify = 30s;
constexpr Duration kTimeForNetwork = 30s;
constexpr Duration kTimeToAgree = 1min;
constexpr Duration kPauseWithoutAgreement = 10min;

// One reset, for one round of decisions.
class Machine {
 public:
  Machine(MonitorState& state, Reset& reset)
      : state_(state), reset_(reset), group_(GroupOf(reset)) {}

  void Enter(Reset::Phase phase, Duration longest) {
    reset_.set_phase(phase);
    reset_.set_phase_ends_at(state_.In(longest));
    reset_.set_phase_ticket(++state_.last_ticket);
    state_.orders.polls.insert(group_.begin(), group_.end());
  }

  // Goes as far as it can. False once the reset has ended.
  bool Run() {
    for (Ticket before = kNever; !ended_ && before != reset_.phase_ticket();) {
      before = reset_.phase_ticket();
      Step();
    }
    if (!ended_) state_.probed.insert(group_.begin(), group_.end());
    return !ended_;
  }

  void CallReturned(const absl::Status& status) {
    reset_.set_overdue(false);
    if (status.ok()) {
      Enter(Reset::BOOTING, BootTimeout());
      return;
    }
    if (reset_.means() == Reset::IN_BAND) NoteRefusal(status);
    FallBack(MessageOf(status));
  }

  Duration BootTimeout() const {
    return online() ? state_.policy.grace.boot : state_.options.boot_timeout;
  }

 private:
  bool online() const { return reset_.has_recovery(); }
  bool TimeIsUp() const { return state_.Reached(reset_.phase_ends_at()); }
  bool Probed() const { return ProbedSince(state_, group_, reset_.phase_ticket()); }
  bool Cured() { return CurableChipsOf(state_, group_).empty(); }

  bool PluginAgrees() const {
    return state_.holdings != nullptr &&
           std::ranges::count(state_.holdings->reset_tokens(), reset_.token()) > 0;
  }

  stored::Chip& FaultyChip() { return *state_.FindChip(reset_.faulty_chip()); }

  // The kernel's code for a chip with vNPUs is also that of a passing failure, and its
  // refusal in a VM has no code of its own.
  void NoteRefusal(const absl::Status& status) {
    const bool sliced = std::ranges::any_of(
        group_, [&](int chip) { return !state_.FindChip(chip)->description().vnpus().empty(); });
    if (absl::IsPermissionDenied(status) || absl::IsUnimplemented(status) ||
        (!status.ok() && IsVirtual(state_.node.board()))) {
      FaultyChip().set_reset_refusal(MessageOf(status));
    } else if (sliced && absl::IsNotFound(status)) {
      FaultyChip().set_reset_refusal("it resets no chip that has vNPUs");
    }
  }

  // Why a reset that has not begun must not.
  std::string Obstacle() {
    if (state_.options.hot_reset == HotReset::kNone) return "hot reset has been turned off";
    if (std::string why = state_.WhyNoDriver(); !why.empty()) return why;
    if (online()) return ObstacleTo(state_, reset_);
    if (state_.holdings != nullptr &&
        (!HoldingsOf(state_, group_).empty() || HasOutsideHolder(state_, group_))) {
      return "the chips are in use";
    }
    return "";
  }

  void Step() {
    if (CanBeCalledOff(reset_)) {
      if (const std::string obstacle = Obstacle(); !obstacle.empty()) {
        Abandon(obstacle);
        return;
      }
    }
    switch (reset_.phase()) {
        // clang-format off
      case Reset::SETTLING: Settle(); break;
      case Reset::ANNOUNCING: Announce(); break;
      case Reset::STOPPING: AwaitStop(); break;
      case Reset::HEALING: AwaitHealing(); break;
      case Reset::CONFIRMING: Confirm(); break;
      case Reset::ARMED: Call(); break;
      case Reset::CALLING: AwaitCall(); break;
      case Reset::BOOTING: AwaitBoot(); break;
      case Reset::AWAITING_THIRD_PARTY: AwaitThirdParty(); break;
      case Reset::VERIFYING: Verify(); break;
      default: if (TimeIsUp()) End(true);
        // clang-format on
    }
  }

  void Settle() {
    if (Cured() || (ProbedSince(state_, group_, 0) && !HasNoProcess(state_, group_))) {
      End(false);
    } else if (TimeIsUp() && PluginAgrees()) {
      Enter(Reset::CONFIRMING, kTimeToVerify);
    } else if (state_.holdings && state_.Reached(reset_.phase_ends_at() + kTimeToAgree.count())) {
      // The group's sound chips must not wait for ever, as for a container runtime that is down.
      Note(api::Notice::RESET_FAILED).set_error("the plugin cannot tell that nobody has the chips");
      for (const int chip : group_)
        state_.resets_paused_until[chip] = state_.In(kPauseWithoutAgreement);
      End(false);
    }
  }

  void Confirm() {
    if (!Probed() && !TimeIsUp()) return;
    const auto unwell = [&](const stored::Chip* chip) {
      return state_.ReadingOf(IdOf(*chip))->unwell();
    };
    if (Probed() && HasNoProcess(state_, group_) &&
        std::ranges::any_of(CurableChipsOf(state_, group_), unwell)) {
      Begin();
    } else {
      End(false);
    }
  }

  void Announce() {
    if (!JobWasTold(state_, reset_.recovery())) {
      if (TimeIsUp()) End(false);
    } else if (reset_.recovery().policy() == kRepeatRequest) {
      Enter(Reset::HEALING, kTimeToRepeatRequest);
    } else {
      Enter(Reset::STOPPING, kTimeToStopProcesses);
    }
  }

  void AwaitStop() {
    if (!Probed() || !HasNoProcess(state_, group_) || !PluginAgrees()) {
      if (!TimeIsUp()) return;
      if (const std::string names = NameProcesses(state_, group_); !names.empty()) {
        Note(api::Notice::RESET_FAILED).set_error("the job was told to stop, but " + names);
      }
      End(false);
    } else if (reset_.recovery().policy() == kRestartJob) {
      Enter(Reset::HEALING, state_.policy.grace.self_healing);
    } else if (Cured()) {
      End(true);
    } else {
      Begin();
    }
  }

  void AwaitHealing() {
    if (Cured()) {
      End(true);
    } else if (TimeIsUp() || NeedsStrongerPolicy(state_, reset_)) {
      reset_.mutable_recovery()->set_policy(kResetChips);
      Enter(Reset::ANNOUNCING, state_.policy.grace.announce);
    }
  }

  void Begin() {
    const stored::Chip* faulty = ChipToReset(state_, group_);
    if (!faulty) {
      End(false);
      return;
    }
    reset_.set_faulty_chip(IdOf(*faulty));
    FaultyChip().clear_reset_refusal();
    ChargeForStart(state_, group_);
    Note(api::Notice::RESET_STARTED);
    Arm(Reset::IN_BAND);
  }

  void Arm(Reset::Means means) {
    reset_.set_means(means);
    for (const int chip : group_) {
      if (state_.observations.contains(chip)) state_.observations[chip].faults_known = false;
    }
    Enter(Reset::ARMED, kTimeToVerify);
  }

  // The disk may have been slow, so the processes are looked at once more. After a failed in-band
  // reset the chips may be past answering, and only a process that is seen stops the fall-back.
  void Call() {
    const bool first = reset_.means() == Reset::IN_BAND;
    if (const std::string names = NameProcesses(state_, group_); !names.empty()) {
      Abandon(names);
    } else if (state_.saved_ticket >= reset_.phase_ticket() && PluginAgrees() &&
               (!first || (Probed() && HasNoProcess(state_, group_)))) {
      const int target = CallTargetOf(state_, *state_.FindChip(reset_.faulty_chip()));
      state_.orders.calls.push_back(
          {reset_.token(), reset_.means(), target, {group_.begin(), group_.end()}});
      Enter(Reset::CALLING, BootTimeout());
    } else if (TimeIsUp()) {
      Abandon("the state could not be saved, or the plugin or the driver did not answer");
    }
  }

  // A call that hangs may still take the chips down at any time, so they stay withheld.
  void AwaitCall() {
    if (reset_.overdue() || !TimeIsUp()) return;
    reset_.set_overdue(true);
    Note(api::Notice::RESET_FAILED).set_error("the driver's reset call does not return");
    if (online()) EndRecovery(state_, reset_.recovery(), false);
    reset_.clear_recovery();
  }

  void AwaitBoot() {
    if (Probed() && HasBooted(state_, group_)) {
      StartVerifying("");
    } else if (TimeIsUp()) {
      FallBack("the chips did not boot in time");
    }
  }

  void FallBack(const std::string& error) {
    const bool has_fallbacks = TraitsOf(state_.node.board().family()).out_of_band_reset;
    if (has_fallbacks && reset_.means() == Reset::IN_BAND && state_.policy.hooks.out_of_band) {
      Arm(Reset::OUT_OF_BAND);
    } else if (has_fallbacks && reset_.means() != Reset::RESCAN && !online()) {
      Enter(Reset::AWAITING_THIRD_PARTY, state_.options.third_party_delay);
    } else {
      StartVerifying(error);
    }
  }

  void AwaitThirdParty() {
    const auto well = [&](int chip) {
      return state_.ReadingOf(chip)->failure.empty() && !state_.ReadingOf(chip)->unwell();
    };
    if (Probed() && HasBooted(state_, group_) && std::ranges::all_of(group_, well)) {
      StartVerifying("");
    } else if (TimeIsUp()) {
      Arm(Reset::RESCAN);
    }
  }

  void StartVerifying(const std::string& error) {
    reset_.set_error(error);
    Enter(Reset::VERIFYING, kTimeToVerify);
    for (const int chip : group_) {
      if (state_.observations.contains(chip))
        state_.observations[chip].stale_before = reset_.phase_ticket();
    }
  }

  void Verify() {
    const bool read = std::ranges::all_of(group_, [&](int id) { return state_.FaultsKnown(id); });
    if (!read && !TimeIsUp()) return;
    std::string error = reset_.error();
    if (error.empty() && !read) error = "the chips do not answer";
    if (error.empty() && !Cured()) error = "the fault remains";
    if (error.empty() && online()) error = ObstacleTo(state_, reset_);
    if (!error.empty()) {
      const bool hopeless =
          reset_.means() == Reset::RESCAN || !FaultyChip().reset_refusal().empty();
      if (hopeless) SpendAllResets(FaultyChip());
      ChargeForFailure(state_, reset_);
    }
    Note(error.empty() ? api::Notice::RESET_COMPLETED : api::Notice::RESET_FAILED).set_error(error);
    if (error.empty() && online()) {
      Enter(Reset::RESTING, std::min(kTimeForNetwork, state_.options.settle_time));
    } else {
      End(error.empty());
    }
  }

  void Abandon(const std::string& why) {
    if (reset_.phase() == Reset::ARMED) {
      StartVerifying(why);
    } else {
      End(false);
    }
  }

  void End(bool recovered) {
    ended_ = true;
    if (online()) EndRecovery(state_, reset_.recovery(), recovered);
  }

  api::Notice& Note(api::Notice::Kind kind) {
    api::Notice& notice = state_.Note(kind, reset_.faulty_chip());
    for (const int chip : group_) {
      notice.add_reset_logic_ids(state_.FindChip(chip)->description().logic_id());
    }
    notice.set_resets_left(ResetsLeft(FaultyChip()));
    notice.set_quiet(!state_.policy.hooks.events);
    return notice;
  }

  MonitorState& state_;
  Reset& reset_;
  Group group_;
  bool ended_ = false;
};

// The driver must agree that something is wrong, or a policy alone could set off resets.
bool ReadyToSettle(MonitorState& state, const stored::Chip& chip, Group group) {
  if (!HoldingsOf(state, group).empty() || HasOutsideHolder(state, group)) return false;
  state.probed.insert(group.begin(), group.end());
  return HasNoProcess(state, group) && state.ReadingOf(IdOf(chip))->unwell();
}

void ConsiderReset(MonitorState& state, const stored::Chip& chip) {
  if (!IsRestartLevel(LevelsOf(state.policy, chip).health) || ResetsLeft(chip) == 0) return;
  if (!state.Reached(state.resets_paused_until[IdOf(chip)])) return;
  const std::vector<int> group = ResetGroupOf(state, chip);
  const auto out_of_reach = [&](int id) {
    return state.ResetOf(id) || !state.observations.contains(id);
  };
  if (!chip.seen() || group.empty() || std::ranges::any_of(group, out_of_reach)) return;
  std::optional<api::JobRecovery> recovery;
  if (state.options.hot_reset == HotReset::kOnline) recovery = PlanRecovery(state, group);
  if (!recovery && !ReadyToSettle(state, chip, group)) return;

  Reset& reset = *state.node.add_resets();
  reset.set_token(state.options.make_token());
  reset.mutable_chips()->Add(group.begin(), group.end());
  reset.set_faulty_chip(IdOf(*ChipToReset(state, group)));
  Machine machine(state, reset);
  if (recovery) {
    EraseIf(*state.node.mutable_outcomes(),
            [&](const api::JobRecovery& old) { return old.pod_uid() == recovery->pod_uid(); });
    recovery->set_token(reset.token());
    *reset.mutable_recovery() = *std::move(recovery);
    machine.Enter(Reset::ANNOUNCING, state.policy.grace.announce);
  } else {
    machine.Enter(Reset::SETTLING, state.options.settle_time);
  }
  if (!machine.Run()) state.node.mutable_resets()->RemoveLast();
}

bool WaitsForProbes(const Reset& reset) {
  return reset.phase() == Reset::STOPPING || reset.phase() == Reset::BOOTING;
}

// Chips are polled faster while a reset waits for something that only a poll can show.
void OrderProbes(MonitorState& state) {
  for (const int chip : state.probed) {
    const Reading* reading = state.ReadingOf(chip);
    if (reading && !reading->probe) state.orders.polls.insert(chip);
  }
  if (!state.Reached(state.next_probe_at)) return;
  for (const Reset& reset : state.node.resets()) {
    if (!WaitsForProbes(reset)) continue;
    state.orders.polls.insert(reset.chips().begin(), reset.chips().end());
    state.next_probe_at = state.In(kProbePeriod);
  }
}

}  // namespace

void AdvanceResets(MonitorState& state) {
  state.probed.clear();
  RefillBudgets(state);
  EraseIf(*state.node.mutable_resets(), [&](Reset& reset) { return !Machine(state, reset).Run(); });
  if (state.options.hot_reset != HotReset::kNone && state.holdings != nullptr &&
      state.WhyNoDriver().empty()) {
    for (const stored::Chip& chip : state.node.chips()) ConsiderReset(state, chip);
  }
  ForgetToldOutcomes(state);
  OrderProbes(state);
}

Millis NextResetDeadline(const MonitorState& state) {
  Millis next = kNever;
  for (const Reset& reset : state.node.resets()) {
    next =
        state.FirstAhead({next, reset.phase_ends_at(), reset.phase_ends_at() + kTimeToAgree.count(),
                          WaitsForProbes(reset) ? state.next_probe_at : kNever});
  }
  for (const stored::Chip& chip : state.node.chips())
    next = state.FirstAhead({next, chip.budget_refills_at()});
  for (const auto& [chip, until] : state.resets_paused_until)
    next = state.FirstAhead({next, until});
  return next;
}

void EndResetCall(MonitorState& state, const std::string& token, const absl::Status& status) {
  for (Reset& reset : *state.node.mutable_resets()) {
    if (reset.token() == token) Machine(state, reset).CallReturned(status);
  }
}

void ResumeResets(MonitorState& state) {
  for (Reset& reset : *state.node.mutable_resets()) {
    reset.set_phase_ticket(0);
    if (reset.phase() == Reset::ARMED || reset.phase() == Reset::CALLING) {
      Machine(state, reset).CallReturned(absl::OkStatus());
    }
  }
}

api::ResetHelp ResetHelpOf(const MonitorState& state, const stored::Chip& chip, api::Level level) {
  if (const Reset* reset = state.ResetOf(IdOf(chip))) {
    if (reset->faulty_chip() != IdOf(chip)) return api::RESET_HELP_NONE;
    if (reset->phase() == Reset::AWAITING_THIRD_PARTY) return api::RESET_HELP_THIRD_PARTY;
    return reset->overdue() ? api::RESET_HELP_MANUAL : api::RESET_HELP_NONE;
  }
  const bool beyond_us =
      level >= api::LEVEL_SEPARATE || (IsRestartLevel(level) && ResetsLeft(chip) == 0);
  return state.options.hot_reset != HotReset::kNone && beyond_us ? api::RESET_HELP_MANUAL
                                                                 : api::RESET_HELP_NONE;
}

}  // namespace npud::monitor
