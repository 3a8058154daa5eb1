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

api::Level WorstLevel(const World& world, Group group) {
  api::Level worst = api::LEVEL_NORMAL;
  for (const state::Chip& chip : world.node.chips()) {
    if (std::ranges::count(group, IdOf(chip)) == 0) continue;
    worst = std::max(worst, LevelsOf(world.policy, chip).health);
  }
  return worst;
}

// Null for a level from which no job recovers in place.
const char* PolicyFor(api::Level level) {
  if (level == api::LEVEL_RESTART_REQUEST) return kRepeatRequest;
  if (level == api::LEVEL_RESTART_BUSINESS) return kRestartJob;
  return level == api::LEVEL_RESTART ? kResetChips : nullptr;
}

const api::Pod* FindPod(const World& world, const std::string& uid) {
  const auto pod = std::ranges::find(world.cluster->pods(), uid, &api::Pod::uid);
  return pod == world.cluster->pods().end() ? nullptr : &*pod;
}

// The pod's whole chips, in order of logic ID.
std::vector<const state::Chip*> ChipsOf(World& world, const std::string& pod_uid) {
  std::vector<const state::Chip*> chips;
  for (const state::Chip& chip : world.node.chips()) {
    if (std::ranges::any_of(world.holdings->holdings(), [&](const api::Holding& holding) {
          return holding.pod_uid() == pod_uid && Holds(holding, IdOf(chip)) &&
                 !holding.has_soft_share() && chip.description().vnpus().empty();
        })) {
      chips.push_back(&chip);
    }
  }
  std::ranges::sort(chips, {},
                    [](const state::Chip* chip) { return chip->description().logic_id(); });
  return chips;
}

bool OnlyHolderIs(const World& world, Group group, const std::string& pod_uid) {
  const std::vector<const api::Holding*> holdings = HoldingsOf(world, group);
  return !holdings.empty() && !HasOutsideHolder(world, group) &&
         std::ranges::all_of(holdings,
                             [&](auto* holding) { return holding->pod_uid() == pod_uid; });
}

// A job's ConfigMap holds one recovery at a time, and none after a failed one.
bool IsTaken(const World& world, const api::Pod& pod) {
  const auto same_job = [&](const api::JobRecovery& other) {
    return other.job() == pod.job() && other.pod_namespace() == pod.pod_namespace();
  };
  return std::ranges::any_of(world.node.resets(), same_job, &state::Reset::recovery) ||
         std::ranges::any_of(world.node.outcomes(), [&](const api::JobRecovery& outcome) {
           return same_job(outcome) && outcome.policy() == kIsolate;
         });
}

const api::RecoveryReceipt* ReceiptFor(const World& world, const api::JobRecovery& recovery) {
  if (!world.cluster) return nullptr;
  const auto& receipts = world.cluster->recovery_receipts();
  const auto found = std::ranges::find(receipts, recovery.token(), &api::RecoveryReceipt::token);
  return found == receipts.end() ? nullptr : &*found;
}

void AddRanks(const World& world, Group group, const std::vector<const state::Chip*>& chips,
              int64_t index, api::JobRecovery& recovery) {
  for (int64_t position = 0; position < std::ssize(chips); ++position) {
    const state::Chip& chip = *chips[position];
    if (std::ranges::count(group, IdOf(chip)) == 0) continue;
    api::JobRecovery::Rank& rank = *recovery.add_ranks();
    rank.set_id(index == kNoRank ? kNoRank : index * std::ssize(chips) + position);
    rank.set_logic_id(chip.description().logic_id());
    for (const state::Track& track : chip.tracks()) {
      if (track.active()) rank.add_codes(world.policy.chip_levels.Spell(track.code()));
    }
  }
}

}  // namespace

std::optional<api::JobRecovery> PlanRecovery(World& world, Group group) {
  const char* policy = PolicyFor(WorstLevel(world, group));
  const std::vector<const api::Holding*> holdings = HoldingsOf(world, group);
  if (!policy || !world.cluster || holdings.empty()) return std::nullopt;
  const api::Pod* pod = FindPod(world, holdings.front()->pod_uid());
  if (!pod || pod->finished() || !pod->recoverable() || IsTaken(world, *pod) ||
      !OnlyHolderIs(world, group, pod->uid())) {
    return std::nullopt;
  }
  const auto annotation = pod->annotations().find("hccl/rankIndex");
  if (annotation == pod->annotations().end()) return std::nullopt;
  const std::optional<int32_t> index = ParseInteger<int32_t>(Trim(annotation->second));
  if (!index || *index < kNoRank) return std::nullopt;

  const std::vector<const state::Chip*> chips = ChipsOf(world, pod->uid());
  const bool needs_whole_node = TraitsOf(world.node.board().family()).has_switches;
  if (needs_whole_node && chips.size() < world.sights.size()) return std::nullopt;
  api::JobRecovery recovery;
  AddRanks(world, group, chips, *index, recovery);
  if (recovery.ranks_size() != std::ssize(group)) return std::nullopt;
  recovery.set_pod_namespace(pod->pod_namespace());
  recovery.set_pod_uid(pod->uid());
  recovery.set_job(pod->job());
  recovery.set_status("unrecovered");
  recovery.set_policy(policy);
  recovery.set_initial_policy(policy);
  return recovery;
}

bool AwaitsItsTurn(const World& world, const state::Chip& chip) {
  if (!world.holdings) return false;
  return std::ranges::any_of(world.node.resets(), [&](const state::Reset& reset) {
    if (!reset.has_recovery()) return false;
    const std::vector<int> group = ResetGroupOf(world, chip);
    const auto held = [&](int id) { return !HoldingsOf(world, {&id, 1}).empty(); };
    return OnlyHolderIs(world, group, reset.recovery().pod_uid()) &&
           std::ranges::all_of(group, held) && PolicyFor(WorstLevel(world, group)) != nullptr;
  });
}

std::string ObstacleTo(World& world, const state::Reset& reset) {
  const api::RecoveryReceipt* receipt = ReceiptFor(world, reset.recovery());
  if (receipt && receipt->policy() == kIsolate) return "the job's ConfigMap says isolate";
  if (WorstLevel(world, GroupOf(reset)) > api::LEVEL_RESTART) return "a chip must be isolated";
  if (world.holdings && !OnlyHolderIs(world, GroupOf(reset), reset.recovery().pod_uid())) {
    return "the job is no longer the only holder of the chips";
  }
  return "";
}

bool JobWasTold(const World& world, const api::JobRecovery& recovery) {
  const api::RecoveryReceipt* receipt = ReceiptFor(world, recovery);
  return receipt != nullptr && receipt->status() == recovery.status() &&
         receipt->policy() == recovery.policy();
}

bool NeedsStrongerPolicy(World& world, const state::Reset& reset) {
  return reset.recovery().policy() != kResetChips &&
         WorstLevel(world, GroupOf(reset)) > api::LEVEL_RESTART_BUSINESS;
}

void EndRecovery(World& world, api::JobRecovery recovery, bool recovered) {
  recovery.set_status(recovered ? "recovered" : "failed");
  if (!recovered) recovery.set_policy(kIsolate);
  *world.node.add_outcomes() = std::move(recovery);
}

void ForgetToldOutcomes(World& world) {
  if (!world.cluster) return;
  EraseIf(*world.node.mutable_outcomes(), [&](const api::JobRecovery& outcome) {
    const api::RecoveryReceipt* receipt = ReceiptFor(world, outcome);
    const bool pod_gone = world.cluster->pods_current() && !FindPod(world, outcome.pod_uid());
    return pod_gone || JobWasTold(world, outcome) || (receipt && receipt->policy() == kIsolate);
  });
}

}  // namespace npud::monitor
