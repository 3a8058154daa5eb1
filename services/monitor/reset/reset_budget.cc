#include "services/monitor/reset/reset_budget.h"

#include <algorithm>

#include "services/monitor/faults/faults.h"

namespace npud::monitor {
namespace {

constexpr uint32_t kBudget = 3;
constexpr Duration kBudgetPeriod = 6h;

bool KnownToNeedNoReset(const World& world, const state::Chip& chip) {
  return world.FaultsKnown(IdOf(chip)) && !IsRestartLevel(LevelsOf(world.policy, chip).health);
}

}  // namespace

uint32_t ResetsLeft(const state::Chip& chip) { return kBudget - chip.resets_spent(); }

state::Chip* ChipToReset(World& world, Group group) {
  std::vector<state::Chip*> faulty = CurableChipsOf(world, group);
  std::erase_if(faulty, [](const state::Chip* chip) { return ResetsLeft(*chip) == 0; });
  return faulty.empty() ? nullptr : std::ranges::min(faulty, {}, &state::Chip::downed_by_reset);
}

void ChargeForStart(World& world, Group group) {
  for (state::Chip* chip : CurableChipsOf(world, group)) {
    if (chip->resets_spent() == 0) chip->set_budget_refills_at(world.In(kBudgetPeriod));
    chip->set_resets_spent(std::min(chip->resets_spent() + 1, kBudget));
  }
}

void ChargeForFailure(World& world, const state::Reset& reset) {
  const state::Chip& cause = *world.FindChip(reset.faulty_chip());
  for (const int id : reset.chips()) {
    state::Chip& chip = *world.FindChip(id);
    if (chip.resets_spent() >= cause.resets_spent() || KnownToNeedNoReset(world, chip)) continue;
    if (chip.resets_spent() == 0) chip.set_downed_by_reset(true);
    chip.set_resets_spent(cause.resets_spent());
    chip.set_budget_refills_at(cause.budget_refills_at());
    chip.set_reset_refusal(cause.reset_refusal());
  }
}

void SpendAllResets(state::Chip& chip) { chip.set_resets_spent(kBudget); }

void RefillBudgets(World& world) {
  for (state::Chip& chip : *world.node.mutable_chips()) {
    if (chip.downed_by_reset() && KnownToNeedNoReset(world, chip)) chip.clear_downed_by_reset();
    if (chip.resets_spent() == 0 || !world.Reached(chip.budget_refills_at())) continue;
    chip.clear_resets_spent();
    chip.clear_reset_refusal();
  }
}

}  // namespace npud::monitor
