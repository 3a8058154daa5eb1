#include "services/monitor/reset/reset_obstacles.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/npu/availability.h"
#include "services/monitor/faults/faults.h"
#include "services/monitor/reset/reset_budget.h"

namespace npud::monitor {
namespace {

bool AwaitsReset(const World& world, const state::Chip& chip) {
  return world.options.hot_reset != HotReset::kNone && ResetsLeft(chip) > 0 &&
         IsRestartLevel(LevelsOf(world.policy, chip).health) &&
         world.ResetOf(IdOf(chip)) == nullptr;
}

std::string HolderObstacle(const World& world, Group group) {
  if (!world.holdings) return "the plugin has not said who has the chips";
  if (const auto holdings = HoldingsOf(world, group); !holdings.empty()) {
    return DescribeHolder(*holdings.front()) + " has a chip of its group";
  }
  for (const api::OutsideHolder& holder : world.holdings->outside_holders()) {
    if (std::ranges::count(group, holder.chip()) > 0) return holder.description();
  }
  return "";
}

}  // namespace

std::string ResetObstacle(const World& world, const state::Chip& chip) {
  if (!AwaitsReset(world, chip)) return "";
  if (std::string why = world.WhyNoDriver(); !why.empty()) return why;
  const std::vector<int> group = ResetGroupOf(world, chip);
  if (group.empty()) return "the driver has not said which chips are reset with it";
  for (const int id : group) {
    if (!world.sights.contains(id)) return fmt::format("the driver does not list chip {}", id);
  }
  if (std::string why = HolderObstacle(world, group); !why.empty()) return why;
  const Reading* reading = world.ReadingOf(IdOf(chip));
  if (reading && !reading->failure.empty()) return reading->failure;
  if (std::string why = ProcessObstacle(world, group); !why.empty()) return why;
  return reading && !reading->unwell() ? "the driver calls the chip healthy" : "";
}

std::set<std::string> BlockedResets(const World& world) {
  std::set<std::string> blocked;
  std::set<int> told;
  for (const state::Chip& chip : world.node.chips()) {
    // Only a group that nobody holds is watched closely.
    const int id = IdOf(chip);
    if (!world.closely_watched.contains(id) || told.contains(id) || !AwaitsReset(world, chip)) {
      continue;
    }
    const std::vector<int> group = ResetGroupOf(world, chip);
    told.insert(group.begin(), group.end());
    if (const std::string why = ProcessObstacle(world, group); !why.empty()) {
      blocked.insert(fmt::format("chip {} cannot be reset: {}", id, why));
    }
  }
  return blocked;
}

}  // namespace npud::monitor
