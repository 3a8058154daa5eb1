#include "services/monitor/reset/reset_group.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/npu/availability.h"
#include "common/npu/board.h"
#include "common/npu/family.h"
#include "services/monitor/faults/faults.h"

namespace npud::monitor {
namespace {

bool AllProbesShow(const MonitorState& state, Group group, const auto& holds) {
  return std::ranges::all_of(group, [&](int chip) {
    const Reading* reading = state.ReadingOf(chip);
    return reading && reading->probe && holds(*reading);
  });
}

bool IsDead(const MonitorState& state, int chip) {
  const Reading& reading = *state.ReadingOf(chip);
  return reading.unwell() &&
         (reading.dropped ||
          LevelsOf(state.policy, *state.FindChip(chip)).health >= api::LEVEL_RESTART);
}

}  // namespace

std::vector<int> ResetGroupOf(const MonitorState& state, const stored::Chip& chip) {
  const api::Chip& own = chip.description();
  const FamilyTraits& family = TraitsOf(state.node.board().family());
  if (family.resets_two_cards && !own.has_brother_card_id()) return {};
  // By physical ID, since logic IDs close up when a chip is missing.
  const int block = BoardTraitsOf(state.node.board()).has_hccs ? family.reset_block : 1;
  const bool whole_card = family.resets_two_cards || ProductOf(own).two_chips;
  const auto on_card = [](const api::Chip& one, int card) {
    return card >= 0 && one.card_id() == card;
  };
  std::vector<int> group;
  for (const stored::Chip& each : state.node.chips()) {
    const api::Chip& other = each.description();
    if (each.seen() && (other.physical_id() / block == own.physical_id() / block ||
                        (whole_card && on_card(other, own.card_id())) ||
                        (family.resets_two_cards && on_card(other, own.brother_card_id())))) {
      group.push_back(other.physical_id());
    }
  }
  return group;
}

int CallTargetOf(const MonitorState& state, const stored::Chip& chip) {
  if (!ProductOf(chip.description()).two_chips) return IdOf(chip);
  for (const stored::Chip& each : state.node.chips()) {
    const api::Chip& other = each.description();
    if (each.seen() && other.card_id() == chip.description().card_id() && other.device_id() == 0) {
      return other.physical_id();
    }
  }
  return IdOf(chip);
}

std::vector<const api::Holding*> HoldingsOf(const MonitorState& state, Group group) {
  std::vector<const api::Holding*> found;
  for (const api::Holding& holding : state.holdings->holdings()) {
    if (std::ranges::any_of(group, [&](int chip) { return Holds(holding, chip); })) {
      found.push_back(&holding);
    }
  }
  return found;
}

bool HasOutsideHolder(const MonitorState& state, Group group) {
  return std::ranges::any_of(state.holdings->outside_holders(), [&](const auto& holder) {
    return std::ranges::count(group, holder.chip()) > 0;
  });
}

bool ProbedSince(const MonitorState& state, Group group, Ticket ticket) {
  return AllProbesShow(state, group,
                       [&](const Reading& reading) { return reading.ticket > ticket; });
}

bool HasNoProcess(const MonitorState& state, Group group) {
  return ProbedSince(state, group, 0) && ProcessObstacle(state, group).empty();
}

std::string NameProcesses(const MonitorState& state, Group group) {
  for (const int chip : group) {
    const Reading* reading = state.ReadingOf(chip);
    if (reading != nullptr && reading->probe && reading->probe->processes > 0U) {
      return fmt::format("{} has chip {}", reading->probe->process_names, chip);
    }
  }
  return "";
}

std::string ProcessObstacle(const MonitorState& state, Group group) {
  if (std::string names = NameProcesses(state, group); !names.empty()) return names;
  for (const int chip : group) {
    const Reading* reading = state.ReadingOf(chip);
    if (reading && reading->probe && !reading->probe->processes && !IsDead(state, chip)) {
      return fmt::format("the driver cannot list the processes of chip {}", chip);
    }
  }
  return "";
}

bool HasBooted(const MonitorState& state, Group group) {
  return AllProbesShow(state, group, [](const Reading& reading) { return reading.probe->booted; });
}

std::vector<stored::Chip*> CurableChipsOf(MonitorState& state, Group group) {
  std::vector<stored::Chip*> curable;
  for (const int id : group) {
    stored::Chip* chip = state.FindChip(id);
    if (IsRestartLevel(LevelsOf(state.policy, *chip).health)) curable.push_back(chip);
  }
  return curable;
}

}  // namespace npud::monitor
