#include "services/monitor/reset/reset_budget.h"

#include <algorithm>

#include "services/monitor/faults/faults.h"

namespace npud::monitor {
namespace {

constexpr uint32_t kBudget = 3;
constexpr Duration kBudgetPeriod = 6h;

bool KnownToNeedNoReset(const MonitorState& state, const stored::Chip& chip) {
  return state.FaultsKnown(IdOf(chip)) && !IsRestartLevel(LevelsOf(state.policy, chip).health);
}

}  // namespace

uint32_t ResetsLeft(const stored::Chip& chip) { return kBudget - chip.resets_spent(); }

stored::Chip* ChipToReset(MonitorState& state, Group group) {
  std::vector<stored::Chip*> faulty = CurableChipsOf(state, group);
  std::erase_if(faulty, [](const stored::Chip* chip) { return ResetsLeft(*chip) == 0; });
  return faulty.empty() ? nullptr : std::ranges::min(faulty, {}, &stored::Chip::downed_by_reset);
}

void ChargeForStart(MonitorState& state, Group group) {
  for (stored::Chip* chip : CurableChipsOf(state, group)) {
    if (chip->resets_spent() == 0) chip->set_budget_refills_at(state.In(kBudgetPeriod));
    chip->set_resets_spent(std::min(chip->resets_spent() + 1, kBudget));
  }
}

void ChargeForFailure(MonitorState& state, const stored::Reset& reset) {
  const stored::Chip& cause = *state.FindChip(reset.faulty_chip());
  for (const int id : reset.chips()) {
    stored::Chip& chip = *state.FindChip(id);
    if (chip.resets_spent() >= cause.resets_spent() || KnownToNeedNoReset(state, chip)) continue;
    if (chip.resets_spent() == 0) chip.set_downed_by_reset(true);
    chip.set_resets_spent(cause.resets_spent());
    chip.set_budget_refills_at(cause.budget_refills_at());
    chip.set_reset_refusal(cause.reset_refusal());
  }
}

void SpendAllResets(stored::Chip& chip) { chip.set_resets_spent(kBudget); }

void RefillBudgets(MonitorState& state) {
  for (stored::Chip& chip : *state.node.mutable_chips()) {
    if (chip.downed_by_reset() && KnownToNeedNoReset(state, chip)) chip.clear_downed_by_reset();
    if (chip.resets_spent() == 0 || !state.Reached(chip.budget_refills_at())) continue;
    chip.clear_resets_spent();
    chip.clear_reset_refusal();
  }
}

}  // namespace npud::monitor
