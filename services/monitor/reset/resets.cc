#include "services/monitor/reset/resets.h"

#include <algorithm>

#include "common/npu/family.h"
#include "services/monitor/faults/faults.h"
#include "services/monitor/reset/job_recovery.h"
#include "services/monitor/reset/reset_budget.h"

namespace npud::monitor {
namespace {

using state::Reset;

constexpr Duration kClosePollPeriod = 1s;
constexpr Duration kTimeToRepeatRequest = 30s;
constexpr Duration kTimeToStopProcesses = 60s;
constexpr Duration kTimeToVerify = 30s;
constexpr Duration kTimeForNetwork = 30s;
constexpr Duration kTimeToAgree = 1min;
constexpr Duration kPauseWithoutAgreement = 10min;

// One reset, for one round of decisions.
class Machine {
 public:
  Machine(World& world, Reset& reset) : world_(world), reset_(reset), group_(GroupOf(reset)) {}

  void Enter(Reset::Phase phase, Duration longest) {
    reset_.set_phase(phase);
    reset_.set_phase_ends_at(world_.In(longest));
    reset_.set_phase_ticket(++world_.last_ticket);
    world_.orders.polls.insert(group_.begin(), group_.end());
  }

  // Goes as far as it can. False once the reset has ended.
  bool Run() {
    for (Ticket before = kNever; !ended_ && before != reset_.phase_ticket();) {
      before = reset_.phase_ticket();
      Step();
    }
    if (!ended_) world_.closely_watched.insert(group_.begin(), group_.end());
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
    return online() ? world_.policy.grace.boot : world_.options.boot_timeout;
  }

 private:
  bool online() const { return reset_.has_recovery(); }
  bool TimeIsUp() { return world_.Reached(reset_.phase_ends_at()); }
  bool Looked() const { return LookedAtSince(world_, group_, reset_.phase_ticket()); }
  bool Cured() { return CurableChipsOf(world_, group_).empty(); }

  bool PluginAgrees() const {
    return world_.holdings != nullptr &&
           std::ranges::count(world_.holdings->reset_tokens(), reset_.token()) > 0;
  }

  state::Chip& FaultyChip() { return *world_.FindChip(reset_.faulty_chip()); }

  // The kernel's code for a chip with vNPUs is also that of a passing failure.
  void NoteRefusal(const absl::Status& status) {
    const bool sliced = std::ranges::any_of(
        group_, [&](int chip) { return !world_.FindChip(chip)->description().vnpus().empty(); });
    if (absl::IsPermissionDenied(status) || absl::IsUnimplemented(status)) {
      FaultyChip().set_reset_refusal(MessageOf(status));
    } else if (sliced && absl::IsNotFound(status)) {
      FaultyChip().set_reset_refusal("it resets no chip that has vNPUs");
    }
  }

  // Why a reset that has not begun must not.
  std::string Obstacle() {
    if (world_.options.hot_reset == HotReset::kNone) return "hot reset has been turned off";
    if (std::string why = world_.WhyNoDriver(); !why.empty()) return why;
    if (online()) return ObstacleTo(world_, reset_);
    if (world_.holdings != nullptr &&
        (!HoldingsOf(world_, group_).empty() || HasOutsideHolder(world_, group_))) {
      return "the chips are in use";
    }
    return "";
  }

  void Step() {
    if (reset_.phase() <= Reset::ARMED) {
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
    if (Cured() || (LookedAtSince(world_, group_, 0) && !HasNoProcess(world_, group_))) {
      End(false);
    } else if (TimeIsUp() && PluginAgrees()) {
      Enter(Reset::CONFIRMING, kTimeToVerify);
    } else if (world_.holdings && world_.Reached(reset_.phase_ends_at() + kTimeToAgree.count())) {
      // The group's sound chips must not wait for ever, as for a container runtime that is down.
      Note(api::Notice::RESET_FAILED).set_error("the plugin cannot tell that nobody has the chips");
      for (const int chip : group_)
        world_.resets_paused_until[chip] = world_.In(kPauseWithoutAgreement);
      End(false);
    }
  }

  void Confirm() {
    if (!Looked() && !TimeIsUp()) return;
    const auto unwell = [&](const state::Chip* chip) {
      return world_.ReadingOf(IdOf(*chip))->unwell();
    };
    if (Looked() && HasNoProcess(world_, group_) &&
        std::ranges::any_of(CurableChipsOf(world_, group_), unwell)) {
      Begin();
    } else {
      End(false);
    }
  }

  void Announce() {
    if (!JobWasTold(world_, reset_.recovery())) {
      if (TimeIsUp()) End(false);
    } else if (reset_.recovery().policy() == kRepeatRequest) {
      Enter(Reset::HEALING, kTimeToRepeatRequest);
    } else {
      Enter(Reset::STOPPING, kTimeToStopProcesses);
    }
  }

  void AwaitStop() {
    if (!Looked() || !HasNoProcess(world_, group_) || !PluginAgrees()) {
      if (!TimeIsUp()) return;
      if (const std::string names = NameProcesses(world_, group_); !names.empty()) {
        Note(api::Notice::RESET_FAILED).set_error("the job was told to stop, but " + names);
      }
      End(false);
    } else if (reset_.recovery().policy() == kRestartJob) {
      Enter(Reset::HEALING, world_.policy.grace.self_healing);
    } else if (Cured()) {
      End(true);
    } else {
      Begin();
    }
  }

  void AwaitHealing() {
    if (Cured()) {
      End(true);
    } else if (TimeIsUp() || NeedsStrongerPolicy(world_, reset_)) {
      reset_.mutable_recovery()->set_policy(kResetChips);
      Enter(Reset::ANNOUNCING, world_.policy.grace.announce);
    }
  }

  void Begin() {
    const state::Chip* faulty = ChipToReset(world_, group_);
    if (!faulty) {
      End(false);
      return;
    }
    reset_.set_faulty_chip(IdOf(*faulty));
    FaultyChip().clear_reset_refusal();
    ChargeForStart(world_, group_);
    Note(api::Notice::RESET_STARTED);
    Arm(Reset::IN_BAND);
  }

  void Arm(Reset::Means means) {
    reset_.set_means(means);
    for (const int chip : group_) {
      if (world_.sights.contains(chip)) world_.sights[chip].faults_known = false;
    }
    Enter(Reset::ARMED, kTimeToVerify);
  }

  // The disk may have been slow, so the processes are looked at once more. After a failed in-band
  // reset the chips may be past answering, and only a process that is seen stops the fall-back.
  void Call() {
    const bool first = reset_.means() == Reset::IN_BAND;
    if (const std::string names = NameProcesses(world_, group_); !names.empty()) {
      Abandon(names);
    } else if (world_.saved_ticket >= reset_.phase_ticket() && PluginAgrees() &&
               (!first || (Looked() && HasNoProcess(world_, group_)))) {
      const int target = CallTargetOf(world_, *world_.FindChip(reset_.faulty_chip()));
      world_.orders.calls.push_back(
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
    if (online()) EndRecovery(world_, reset_.recovery(), false);
    reset_.clear_recovery();
  }

  void AwaitBoot() {
    if (Looked() && HasBooted(world_, group_)) {
      StartVerifying("");
    } else if (TimeIsUp()) {
      FallBack("the chips did not boot in time");
    }
  }

  void FallBack(const std::string& error) {
    const bool has_fallbacks = TraitsOf(world_.node.board().family()).out_of_band_reset;
    if (has_fallbacks && reset_.means() == Reset::IN_BAND && world_.policy.hooks.out_of_band) {
      Arm(Reset::OUT_OF_BAND);
    } else if (has_fallbacks && reset_.means() != Reset::RESCAN && !online()) {
      Enter(Reset::AWAITING_THIRD_PARTY, world_.options.third_party_delay);
    } else {
      StartVerifying(error);
    }
  }

  void AwaitThirdParty() {
    const auto well = [&](int chip) {
      return world_.ReadingOf(chip)->failure.empty() && !world_.ReadingOf(chip)->unwell();
    };
    if (Looked() && HasBooted(world_, group_) && std::ranges::all_of(group_, well)) {
      StartVerifying("");
    } else if (TimeIsUp()) {
      Arm(Reset::RESCAN);
    }
  }

  void StartVerifying(const std::string& error) {
    reset_.set_error(error);
    Enter(Reset::VERIFYING, kTimeToVerify);
    for (const int chip : group_) {
      if (world_.sights.contains(chip)) world_.sights[chip].stale_before = reset_.phase_ticket();
    }
  }

  void Verify() {
    const bool read = std::ranges::all_of(group_, [&](int id) { return world_.FaultsKnown(id); });
    if (!read && !TimeIsUp()) return;
    std::string error = reset_.error();
    if (error.empty() && !read) error = "the chips do not answer";
    if (error.empty() && !Cured()) error = "the fault remains";
    if (error.empty() && online()) error = ObstacleTo(world_, reset_);
    if (!error.empty()) {
      const bool hopeless =
          reset_.means() == Reset::RESCAN || !FaultyChip().reset_refusal().empty();
      if (hopeless) SpendAllResets(FaultyChip());
      ChargeForFailure(world_, reset_);
    }
    Note(error.empty() ? api::Notice::RESET_COMPLETED : api::Notice::RESET_FAILED).set_error(error);
    if (error.empty() && online()) {
      Enter(Reset::RESTING, std::min(kTimeForNetwork, world_.options.settle_time));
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
    if (online()) EndRecovery(world_, reset_.recovery(), recovered);
  }

  api::Notice& Note(api::Notice::Kind kind) {
    api::Notice& notice = world_.Note(kind, reset_.faulty_chip());
    for (const int chip : group_) {
      notice.add_reset_logic_ids(world_.FindChip(chip)->description().logic_id());
    }
    notice.set_resets_left(ResetsLeft(FaultyChip()));
    notice.set_quiet(!world_.policy.hooks.events);
    return notice;
  }

  World& world_;
  Reset& reset_;
  Group group_;
  bool ended_ = false;
};

// The driver must agree that something is wrong, or a policy alone could set off resets.
bool ReadyToSettle(World& world, const state::Chip& chip, Group group) {
  if (!HoldingsOf(world, group).empty() || HasOutsideHolder(world, group)) return false;
  world.closely_watched.insert(group.begin(), group.end());
  return HasNoProcess(world, group) && world.ReadingOf(IdOf(chip))->unwell();
}

void ConsiderReset(World& world, const state::Chip& chip) {
  if (!IsRestartLevel(LevelsOf(world.policy, chip).health) || ResetsLeft(chip) == 0) return;
  if (!world.Reached(world.resets_paused_until[IdOf(chip)])) return;
  const std::vector<int> group = ResetGroupOf(world, chip);
  const auto out_of_reach = [&](int id) { return world.ResetOf(id) || !world.sights.contains(id); };
  if (!chip.seen() || group.empty() || std::ranges::any_of(group, out_of_reach)) return;
  std::optional<api::JobRecovery> recovery;
  if (world.options.hot_reset == HotReset::kOnline) recovery = PlanRecovery(world, group);
  if (!recovery && !ReadyToSettle(world, chip, group)) return;

  Reset& reset = *world.node.add_resets();
  reset.set_token(world.options.make_token());
  reset.mutable_chips()->Add(group.begin(), group.end());
  reset.set_faulty_chip(IdOf(*ChipToReset(world, group)));
  Machine machine(world, reset);
  if (recovery) {
    EraseIf(*world.node.mutable_outcomes(),
            [&](const api::JobRecovery& old) { return old.pod_uid() == recovery->pod_uid(); });
    recovery->set_token(reset.token());
    *reset.mutable_recovery() = *std::move(recovery);
    machine.Enter(Reset::ANNOUNCING, world.policy.grace.announce);
  } else {
    machine.Enter(Reset::SETTLING, world.options.settle_time);
  }
  if (!machine.Run()) world.node.mutable_resets()->RemoveLast();
}

// Chips are polled faster while a reset waits for something that only a poll can show.
void OrderCloseLooks(World& world) {
  for (const int chip : world.closely_watched) {
    const Reading* reading = world.ReadingOf(chip);
    if (reading && !reading->close_look) world.orders.polls.insert(chip);
  }
  const auto waits = [](const Reset& reset) {
    return reset.phase() == Reset::STOPPING || reset.phase() == Reset::BOOTING;
  };
  if (std::ranges::none_of(world.node.resets(), waits) || !world.Reached(world.next_close_poll)) {
    return;
  }
  for (const Reset& reset : world.node.resets()) {
    if (waits(reset)) world.orders.polls.insert(reset.chips().begin(), reset.chips().end());
  }
  world.next_close_poll = world.In(kClosePollPeriod);
  world.Reached(world.next_close_poll);
}

}  // namespace

void AdvanceResets(World& world) {
  world.closely_watched.clear();
  RefillBudgets(world);
  EraseIf(*world.node.mutable_resets(), [&](Reset& reset) { return !Machine(world, reset).Run(); });
  if (world.options.hot_reset != HotReset::kNone && world.holdings && world.WhyNoDriver().empty()) {
    for (const state::Chip& chip : world.node.chips()) ConsiderReset(world, chip);
  }
  ForgetToldOutcomes(world);
  OrderCloseLooks(world);
}

void EndResetCall(World& world, const std::string& token, const absl::Status& status) {
  for (Reset& reset : *world.node.mutable_resets()) {
    if (reset.token() == token) Machine(world, reset).CallReturned(status);
  }
}

void ResumeResets(World& world) {
  for (Reset& reset : *world.node.mutable_resets()) {
    reset.set_phase_ticket(0);
    if (reset.phase() == Reset::ARMED || reset.phase() == Reset::CALLING) {
      Machine(world, reset).CallReturned(absl::OkStatus());
    }
  }
}

api::ResetHelp ResetHelpOf(const World& world, const state::Chip& chip, api::Level level) {
  if (const Reset* reset = world.ResetOf(IdOf(chip))) {
    if (reset->faulty_chip() != IdOf(chip)) return api::RESET_HELP_NONE;
    if (reset->phase() == Reset::AWAITING_THIRD_PARTY) return api::RESET_HELP_THIRD_PARTY;
    return reset->overdue() ? api::RESET_HELP_MANUAL : api::RESET_HELP_NONE;
  }
  const bool beyond_us =
      level >= api::LEVEL_SEPARATE || (IsRestartLevel(level) && ResetsLeft(chip) == 0);
  return world.options.hot_reset != HotReset::kNone && beyond_us ? api::RESET_HELP_MANUAL
                                                                 : api::RESET_HELP_NONE;
}

}  // namespace npud::monitor
