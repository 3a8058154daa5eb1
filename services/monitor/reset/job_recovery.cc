#include "services/monitor/reset/job_recovery.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/npu/availability.h"
#include "common/npu/family.h"
#include "services/monitor/faults/faults.h"

namespace npud::monitor {
namespace {

// Inference jobs have no ranks, and say so with this index.
constexpr int32_t kNoRank = -1;

api::Level WorstLevel(const MonitorState& state, Group group) {
  api::Level worst = api::LEVEL_NORMAL;
  for (const stored::Chip& chip : state.node.chips()) {
    if (std::ranges::count(group, IdOf(chip)) == 0) continue;
    worst = std::max(worst, LevelsOf(state.policy, chip).health);
  }
  return worst;
}

// Null for a level from which no job recovers in place.
const char* PolicyFor(api::Level level) {
  if (level == api::LEVEL_RESTART_REQUEST) return kRepeatRequest;
  if (level == api::LEVEL_RESTART_BUSINESS) return kRestartJob;
  return level == api::LEVEL_RESTART ? kResetChips : nullptr;
}

const api::Pod* FindPod(const MonitorState& state, const std::string& uid) {
  const auto pod = std::ranges::find(state.cluster->pods(), uid, &api::Pod::uid);
  return pod == state.cluster->pods().end() ? nullptr : &*pod;
}

// The pod's whole chips, in order of logic ID.
std::vector<const stored::Chip*> ChipsOf(MonitorState& state, const std::string& pod_uid) {
  std::vector<const stored::Chip*> chips;
  for (const stored::Chip& chip : state.node.chips()) {
    if (std::ranges::any_of(state.holdings->holdings(), [&](const api::Holding& holding) {
          return holding.pod_uid() == pod_uid && Holds(holding, IdOf(chip)) &&
                 !holding.has_soft_share() && chip.description().vnpus().empty();
        })) {
      chips.push_back(&chip);
    }
  }
  std::ranges::sort(chips, {},
                    [](const stored::Chip* chip) { return chip->description().logic_id(); });
  return chips;
}

bool OnlyHolderIs(const MonitorState& state, Group group, const std::string& pod_uid) {
  const std::vector<const api::Holding*> holdings = HoldingsOf(state, group);
  return !holdings.empty() && !HasOutsideHolder(state, group) &&
         std::ranges::all_of(holdings,
                             [&](auto* holding) { return holding->pod_uid() == pod_uid; });
}

// A job's ConfigMap holds one recovery at a time, and none after a failed one.
bool IsTaken(const MonitorState& state, const api::Pod& pod) {
  const auto same_job = [&](const api::JobRecovery& other) {
    return other.job() == pod.job() && other.pod_namespace() == pod.pod_namespace();
  };
  return std::ranges::any_of(state.node.resets(), same_job, &stored::Reset::recovery) ||
         std::ranges::any_of(state.node.outcomes(), [&](const api::JobRecovery& outcome) {
           return same_job(outcome) && outcome.policy() == kIsolate;
         });
}

const api::RecoveryReceipt* ReceiptFor(const MonitorState& state,
                                       const api::JobRecovery& recovery) {
  if (!state.cluster) return nullptr;
  const auto& receipts = state.cluster->recovery_receipts();
  const auto found = std::ranges::find(receipts, recovery.token(), &api::RecoveryReceipt::token);
  return found == receipts.end() ? nullptr : &*found;
}

void AddRanks(const MonitorState& state, Group group, const std::vector<const stored::Chip*>& chips,
              int64_t index, api::JobRecovery& recovery) {
  for (int64_t position = 0; position < std::ssize(chips); ++position) {
    const stored::Chip& chip = *chips[position];
    if (std::ranges::count(group, IdOf(chip)) == 0) continue;
    api::JobRecovery::Rank& rank = *recovery.add_ranks();
    rank.set_id(index == kNoRank ? kNoRank : index * std::ssize(chips) + position);
    rank.set_logic_id(chip.description().logic_id());
    for (const stored::Track& track : chip.tracks()) {
      if (track.active()) rank.add_codes(state.policy.chip_levels.Spell(track.code()));
    }
  }
}

}  // namespace

std::optional<api::JobRecovery> PlanRecovery(MonitorState& state, Group group) {
  const char* policy = PolicyFor(WorstLevel(state, group));
  const std::vector<const api::Holding*> holdings = HoldingsOf(state, group);
  if (!policy || !state.cluster || holdings.empty()) return std::nullopt;
  const api::Pod* pod = FindPod(state, holdings.front()->pod_uid());
  if (!pod || pod->finished() || !pod->recoverable() || IsTaken(state, *pod) ||
      !OnlyHolderIs(state, group, pod->uid())) {
    return std::nullopt;
  }
  const auto annotation = pod->annotations().find("hccl/rankIndex");
  if (annotation == pod->annotations().end()) return std::nullopt;
  const std::optional<int32_t> index = ParseInteger<int32_t>(Trim(annotation->second));
  if (!index || *index < kNoRank) return std::nullopt;

  const std::vector<const stored::Chip*> chips = ChipsOf(state, pod->uid());
  const bool needs_whole_node = TraitsOf(state.node.board().family()).has_switches;
  if (needs_whole_node && chips.size() < state.observations.size()) return std::nullopt;
  api::JobRecovery recovery;
  AddRanks(state, group, chips, *index, recovery);
  if (recovery.ranks_size() != std::ssize(group)) return std::nullopt;
  recovery.set_pod_namespace(pod->pod_namespace());
  recovery.set_pod_uid(pod->uid());
  recovery.set_job(pod->job());
  recovery.set_status("unrecovered");
  recovery.set_policy(policy);
  recovery.set_initial_policy(policy);
  return recovery;
}

bool AwaitsItsTurn(const MonitorState& state, const stored::Chip& chip) {
  if (!state.holdings) return false;
  return std::ranges::any_of(state.node.resets(), [&](const stored::Reset& reset) {
    if (!reset.has_recovery()) return false;
    const std::vector<int> group = ResetGroupOf(state, chip);
    const auto held = [&](int id) { return !HoldingsOf(state, {&id, 1}).empty(); };
    return OnlyHolderIs(state, group, reset.recovery().pod_uid()) &&
           std::ranges::all_of(group, held) && PolicyFor(WorstLevel(state, group)) != nullptr;
  });
}

std::string ObstacleTo(MonitorState& state, const stored::Reset& reset) {
  const api::RecoveryReceipt* receipt = ReceiptFor(state, reset.recovery());
  if (receipt && receipt->policy() == kIsolate) return "the job's ConfigMap says isolate";
  if (WorstLevel(state, GroupOf(reset)) > api::LEVEL_RESTART) return "a chip must be isolated";
  if (state.holdings && !OnlyHolderIs(state, GroupOf(reset), reset.recovery().pod_uid())) {
    return "the job is no longer the only holder of the chips";
  }
  return "";
}

bool JobWasTold(const MonitorState& state, const api::JobRecovery& recovery) {
  const api::RecoveryReceipt* receipt = ReceiptFor(state, recovery);
  return receipt != nullptr && receipt->status() == recovery.status() &&
         receipt->policy() == recovery.policy();
}

bool NeedsStrongerPolicy(MonitorState& state, const stored::Reset& reset) {
  return reset.recovery().policy() != kResetChips &&
         WorstLevel(state, GroupOf(reset)) > api::LEVEL_RESTART_BUSINESS;
}

void EndRecovery(MonitorState& state, api::JobRecovery recovery, bool recovered) {
  recovery.set_status(recovered ? "recovered" : "failed");
  if (!recovered) recovery.set_policy(kIsolate);
  *state.node.add_outcomes() = std::move(recovery);
}

void ForgetToldOutcomes(MonitorState& state) {
  if (!state.cluster) return;
  EraseIf(*state.node.mutable_outcomes(), [&](const api::JobRecovery& outcome) {
    const api::RecoveryReceipt* receipt = ReceiptFor(state, outcome);
    const bool pod_gone = state.cluster->pods_current() && !FindPod(state, outcome.pod_uid());
    return pod_gone || JobWasTold(state, outcome) || (receipt && receipt->policy() == kIsolate);
  });
}

}  // namespace npud::monitor
