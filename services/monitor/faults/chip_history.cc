#include "services/monitor/faults/chip_history.h"

#include <algorithm>

#include "services/monitor/faults/faults.h"
#include "services/monitor/faults/import_isolation.h"

namespace npud::monitor {
namespace {

constexpr int kFormerChipsKept = 64;

const std::string& DieOf(const state::Chip& chip) { return chip.description().die_id(); }

// A chip in a reset may be missing only because it is booting.
bool IsMissing(const World& world, const state::Chip& chip) {
  return chip.seen() && !world.sights.contains(IdOf(chip)) && world.ResetOf(IdOf(chip)) == nullptr;
}

void Remember(World& world, state::Chip chip) {
  auto& former = *world.node.mutable_former_chips();
  if (former.size() >= kFormerChipsKept) former.DeleteSubrange(0, 1);
  *former.Add() = std::move(chip);
}

// The newest former chip that matches.
std::optional<state::Chip> Recall(World& world, const auto& matches) {
  auto& former = *world.node.mutable_former_chips();
  for (int i = former.size() - 1; i >= 0; --i) {
    if (!matches(former[i])) continue;
    state::Chip chip = std::move(former[i]);
    former.DeleteSubrange(i, 1);
    return chip;
  }
  return std::nullopt;
}

// Puts `history` at the place of `slot`, which keeps its IDs. Returns what was there.
state::Chip Exchange(state::Chip& slot, state::Chip history) {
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
void ReadAgain(World& world, int id) {
  if (!world.sights.contains(id)) return;
  world.sights[id].faults_known = false;
  world.orders.polls.insert(id);
}

bool IsIdentified(const World& world, int id) {
  return world.sights.contains(id) && world.sights.at(id).identified;
}

// Die IDs need not be unique, so a chip that has told its own keeps its history.
std::optional<state::Chip> TakeHistoryOf(World& world, const std::string& die_id) {
  for (state::Chip& other : *world.node.mutable_chips()) {
    const int id = IdOf(other);
    if (DieOf(other) != die_id || IsIdentified(world, id)) continue;
    ReadAgain(world, id);
    const bool missing = IsMissing(world, other);
    state::Chip history = Exchange(other, {});
    if (missing) EraseIf(*world.node.mutable_chips(), [&](auto& each) { return IdOf(each) == id; });
    return history;
  }
  return Recall(world, [&](const state::Chip& former) { return DieOf(former) == die_id; });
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

void TakeListing(World& world, const std::vector<api::Chip>& listed) {
  size_t new_places = 0;
  for (const api::Chip& ids : listed) {
    const int id = ids.physical_id();
    const bool unknown = world.FindChip(id) == nullptr;
    state::Chip& chip = ChipNumbered(world, id);
    if (!chip.seen()) ++new_places;
    const auto was_here = [&](const state::Chip& former) { return IdOf(former) == id; };
    if (unknown) chip = Recall(world, was_here).value_or(chip);
    state::Chip history = std::move(chip);
    *chip.mutable_description() = ids;
    Exchange(chip, std::move(history));
    world.sights.try_emplace(id);
  }
  // A chip in a new place is a missing one that was moved, or has replaced one.
  RetireMissingChips(world, new_places);
  for (state::Chip& chip : *world.node.mutable_chips()) {
    if (world.sights.contains(IdOf(chip))) continue;
    for (const api::Chip& ids : listed) GiveUpTakenIds(*chip.mutable_description(), ids);
  }
}

bool Identify(World& world, int physical_id, const std::string& die_id) {
  world.sights.at(physical_id).identified = true;
  const std::string before = DieOf(*world.FindChip(physical_id));
  if (before == die_id) return false;
  std::optional<state::Chip> own = TakeHistoryOf(world, die_id);
  state::Chip& slot = *world.FindChip(physical_id);
  const bool changed = own || !before.empty();
  if (changed) {
    state::Chip displaced = Exchange(slot, std::move(own).value_or(state::Chip()));
    if (!before.empty()) {
      Remember(world, std::move(displaced));
    } else if (displaced.has_isolation()) {
      *slot.mutable_isolation() = displaced.isolation();  // it may have been meant for this chip
    }
    ReadAgain(world, physical_id);
  }
  slot.mutable_description()->set_die_id(die_id);
  return changed;
}

bool MayBeAnIsolatedChip(const World& world, int physical_id) {
  const auto isolated = [&](const state::Chip& chip) {
    return !DieOf(chip).empty() &&
           LevelsOf(world.policy, chip).health == api::LEVEL_MANUALLY_SEPARATE;
  };
  const auto isolated_and_unclaimed = [&](const state::Chip& chip) {
    return isolated(chip) && !IsIdentified(world, IdOf(chip));
  };
  return !IsIdentified(world, physical_id) &&
         (std::ranges::any_of(world.node.chips(), isolated_and_unclaimed) ||
          std::ranges::any_of(world.node.former_chips(), isolated));
}

void RetireMissingChips(World& world, size_t most) {
  EraseIf(*world.node.mutable_chips(), [&](const state::Chip& chip) {
    if (most == 0 || !IsMissing(world, chip)) return false;
    --most;
    Remember(world, chip);
    return true;
  });
}

}  // namespace npud::monitor
