#include "services/monitor/reset/reset_group.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/npu/availability.h"
#include "common/npu/family.h"
#include "services/monitor/faults/faults.h"

namespace npud::monitor {
namespace {

bool AllLooksShow(const World& world, Group group, const auto& holds) {
  return std::ranges::all_of(group, [&](int chip) {
    const Reading* reading = world.ReadingOf(chip);
    return reading && reading->close_look && holds(*reading);
  });
}

bool IsDead(const World& world, int chip) {
  const Reading& reading = *world.ReadingOf(chip);
  return reading.unwell() &&
         (reading.dropped ||
          LevelsOf(world.policy, *world.FindChip(chip)).health >= api::LEVEL_RESTART);
}

}  // namespace

std::vector<int> ResetGroupOf(const World& world, const state::Chip& chip) {
  const api::Chip& own = chip.description();
  const ResetReach reach = ResetReachOf(world.node.board(), own.product());
  if (reach.brother_card && !own.has_brother_card_id()) return {};
  const auto on_card = [](const api::Chip& one, int card) {
    return card >= 0 && one.card_id() == card;
  };
  std::vector<int> group;
  for (const state::Chip& each : world.node.chips()) {
    const api::Chip& other = each.description();
    if (each.seen() && (other.physical_id() / reach.block == own.physical_id() / reach.block ||
                        (reach.card && on_card(other, own.card_id())) ||
                        (reach.brother_card && on_card(other, own.brother_card_id())))) {
      group.push_back(other.physical_id());
    }
  }
  return group;
}

int CallTargetOf(const World& world, const state::Chip& chip) {
  if (!IsProduct(chip.description().product(), kAtlas300IDuo)) return IdOf(chip);
  for (const state::Chip& each : world.node.chips()) {
    const api::Chip& other = each.description();
    if (each.seen() && other.card_id() == chip.description().card_id() && other.device_id() == 0) {
      return other.physical_id();
    }
  }
  return IdOf(chip);
}

std::vector<const api::Holding*> HoldingsOf(const World& world, Group group) {
  std::vector<const api::Holding*> found;
  for (const api::Holding& holding : world.holdings->holdings()) {
    if (std::ranges::any_of(group, [&](int chip) { return Holds(holding, chip); })) {
      found.push_back(&holding);
    }
  }
  return found;
}

bool HasOutsideHolder(const World& world, Group group) {
  return std::ranges::any_of(world.holdings->outside_holders(), [&](const auto& holder) {
    return std::ranges::count(group, holder.chip()) > 0;
  });
}

bool LookedAtSince(const World& world, Group group, Ticket ticket) {
  return AllLooksShow(world, group,
                      [&](const Reading& reading) { return reading.ticket > ticket; });
}

bool HasNoProcess(const World& world, Group group) {
  return LookedAtSince(world, group, 0) && ProcessObstacle(world, group).empty();
}

std::string NameProcesses(const World& world, Group group) {
  for (const int chip : group) {
    const Reading* reading = world.ReadingOf(chip);
    if (reading && reading->close_look && reading->close_look->processes > 0U) {
      return fmt::format("{} has chip {}", reading->close_look->process_names, chip);
    }
  }
  return "";
}

std::string ProcessObstacle(const World& world, Group group) {
  if (std::string names = NameProcesses(world, group); !names.empty()) return names;
  for (const int chip : group) {
    const Reading* reading = world.ReadingOf(chip);
    if (reading && reading->close_look && !reading->close_look->processes && !IsDead(world, chip)) {
      return fmt::format("the driver cannot list the processes of chip {}", chip);
    }
  }
  return "";
}

bool HasBooted(const World& world, Group group) {
  return AllLooksShow(world, group,
                      [](const Reading& reading) { return reading.close_look->booted; });
}

std::vector<state::Chip*> CurableChipsOf(World& world, Group group) {
  std::vector<state::Chip*> curable;
  for (const int id : group) {
    state::Chip* chip = world.FindChip(id);
    if (IsRestartLevel(LevelsOf(world.policy, *chip).health)) curable.push_back(chip);
  }
  return curable;
}

}  // namespace npud::monitor
