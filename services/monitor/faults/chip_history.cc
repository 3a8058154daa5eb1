#include "services/monitor/faults/chip_history.h"

#include <algorithm>

#include "services/monitor/faults/faults.h"
#include "services/monitor/faults/import_isolation.h"

namespace npud::monitor {
namespace {

constexpr int kFormerChipsKept = 64;

const std::string& DieOf(const stored::Chip& chip) { return chip.description().die_id(); }

// A chip in a reset may be missing only because it is booting.
bool IsMissing(const MonitorState& state, const stored::Chip& chip) {
  return chip.seen() && !state.observations.contains(IdOf(chip)) &&
         state.ResetOf(IdOf(chip)) == nullptr;
}

void Remember(MonitorState& state, stored::Chip chip) {
  auto& former = *state.node.mutable_former_chips();
  if (former.size() >= kFormerChipsKept) former.DeleteSubrange(0, 1);
  *former.Add() = std::move(chip);
}

// The newest former chip that matches.
std::optional<stored::Chip> Recall(MonitorState& state, const auto& matches) {
  auto& former = *state.node.mutable_former_chips();
  for (int i = former.size() - 1; i >= 0; --i) {
    if (!matches(former[i])) continue;
    stored::Chip chip = std::move(former[i]);
    former.DeleteSubrange(i, 1);
    return chip;
  }
  return std::nullopt;
}

// Puts `history` at the place of `slot`, which keeps its IDs. Returns what was there.
stored::Chip Exchange(stored::Chip& slot, stored::Chip history) {
  const api::Chip& ids = slot.description();
  api::Chip& description = *history.mutable_description();
  description.set_physical_id(ids.physical_id());
  description.set_logic_id(ids.logic_id());
  description.set_card_id(ids.card_id());
  description.set_device_id(ids.device_id());
  history.set_seen(true);
  return std::exchange(slot, std::move(history));
}

// What was read of the chip has gone into another's history.
void ReadAgain(MonitorState& state, int id) {
  if (!state.observations.contains(id)) return;
  state.observations[id].faults_known = false;
  state.orders.polls.insert(id);
}

bool IsIdentified(const MonitorState& state, int id) {
  return state.observations.contains(id) && state.observations.at(id).identified;
}

// Die IDs need not be unique, so a chip that has told its own keeps its history.
std::optional<stored::Chip> TakeHistoryOf(MonitorState& state, const std::string& die_id) {
  for (stored::Chip& other : *state.node.mutable_chips()) {
    const int id = IdOf(other);
    if (DieOf(other) != die_id || IsIdentified(state, id)) continue;
    ReadAgain(state, id);
    const bool missing = IsMissing(state, other);
    stored::Chip history = Exchange(other, {});
    if (missing) EraseIf(*state.node.mutable_chips(), [&](auto& each) { return IdOf(each) == id; });
    return history;
  }
  return Recall(state, [&](const stored::Chip& former) { return DieOf(former) == die_id; });
}

// Logic IDs close up at boot, and so do the card IDs on some hosts.
void GiveUpTakenIds(api::Chip& missing, const api::Chip& listed) {
  if (missing.logic_id() == listed.logic_id()) missing.set_logic_id(-1);
  if (missing.card_id() == listed.card_id() && missing.device_id() == listed.device_id()) {
    missing.set_card_id(-1);
    missing.set_device_id(-1);
  }
}

}  // namespace

void TakeListing(MonitorState& state, const std::vector<api::Chip>& listed) {
  size_t new_places = 0;
  for (const api::Chip& ids : listed) {
    const int id = ids.physical_id();
    const bool unknown = state.FindChip(id) == nullptr;
    stored::Chip& chip = ChipNumbered(state, id);
    if (!chip.seen()) ++new_places;
    const auto was_here = [&](const stored::Chip& former) { return IdOf(former) == id; };
    if (unknown) chip = Recall(state, was_here).value_or(chip);
    stored::Chip history = std::exchange(chip, {});
    *chip.mutable_description() = ids;
    Exchange(chip, std::move(history));
    state.observations.try_emplace(id);
  }
  // A chip in a new place is a missing one that was moved, or has replaced one.
  RetireMissingChips(state, new_places);
  for (stored::Chip& chip : *state.node.mutable_chips()) {
    if (state.observations.contains(IdOf(chip))) continue;
    for (const api::Chip& ids : listed) GiveUpTakenIds(*chip.mutable_description(), ids);
  }
}

bool Identify(MonitorState& state, int physical_id, const std::string& die_id) {
  state.observations.at(physical_id).identified = true;
  const std::string before = DieOf(*state.FindChip(physical_id));
  if (before == die_id) return false;
  std::optional<stored::Chip> own = TakeHistoryOf(state, die_id);
  stored::Chip& slot = *state.FindChip(physical_id);
  const bool changed = own || !before.empty();
  if (changed) {
    stored::Chip displaced = Exchange(slot, std::move(own).value_or(stored::Chip()));
    if (!before.empty()) {
      Remember(state, std::move(displaced));
    } else if (displaced.has_isolation()) {
      *slot.mutable_isolation() = displaced.isolation();  // it may have been meant for this chip
    }
    ReadAgain(state, physical_id);
  }
  slot.mutable_description()->set_die_id(die_id);
  return changed;
}

bool MayBeAnIsolatedChip(const MonitorState& state, int physical_id) {
  const auto isolated = [&](const stored::Chip& chip) {
    return !DieOf(chip).empty() &&
           LevelsOf(state.policy, chip).health == api::LEVEL_MANUALLY_SEPARATE;
  };
  const auto isolated_and_unclaimed = [&](const stored::Chip& chip) {
    return isolated(chip) && !IsIdentified(state, IdOf(chip));
  };
  return !IsIdentified(state, physical_id) &&
         (std::ranges::any_of(state.node.chips(), isolated_and_unclaimed) ||
          std::ranges::any_of(state.node.former_chips(), isolated));
}

void RetireMissingChips(MonitorState& state, size_t most) {
  EraseIf(*state.node.mutable_chips(), [&](const stored::Chip& chip) {
    if (most == 0 || !IsMissing(state, chip)) return false;
    --most;
    Remember(state, chip);
    return true;
  });
}

}  // namespace npud::monitor
