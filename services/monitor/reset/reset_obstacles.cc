#include "services/monitor/reset/reset_obstacles.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/npu/availability.h"
#include "services/monitor/faults/faults.h"
#include "services/monitor/reset/reset_budget.h"

namespace npud::monitor {
namespace {

bool AwaitsReset(const MonitorState& state, const stored::Chip& chip) {
  return state.options.hot_reset != HotReset::kNone && ResetsLeft(chip) > 0 &&
         IsRestartLevel(LevelsOf(state.policy, chip).health) &&
         state.ResetOf(IdOf(chip)) == nullptr;
}

std::string HolderObstacle(const MonitorState& state, Group group) {
  if (!state.holdings) return "the plugin has not said who has the chips";
  if (const auto holdings = HoldingsOf(state, group); !holdings.empty()) {
    return DescribeHolder(*holdings.front()) + " has a chip of its group";
  }
  for (const api::OutsideHolder& holder : state.holdings->outside_holders()) {
    if (std::ranges::count(group, holder.chip()) > 0) return holder.description();
  }
  return "";
}

}  // namespace

std::string ResetObstacle(const MonitorState& state, const stored::Chip& chip) {
  if (!AwaitsReset(state, chip)) return "";
  if (std::string why = state.WhyNoDriver(); !why.empty()) return why;
  const std::vector<int> group = ResetGroupOf(state, chip);
  if (group.empty()) return "the driver has not said which chips are reset with it";
  for (const int id : group) {
    if (!state.observations.contains(id))
      return fmt::format("the driver does not list chip {}", id);
  }
  if (std::string why = HolderObstacle(state, group); !why.empty()) return why;
  const Reading* reading = state.ReadingOf(IdOf(chip));
  if (reading && !reading->failure.empty()) return reading->failure;
  if (std::string why = ProcessObstacle(state, group); !why.empty()) return why;
  return reading && !reading->unwell() ? "the driver calls the chip healthy" : "";
}

std::set<std::string> BlockedResets(const MonitorState& state) {
  std::set<std::string> blocked;
  std::set<int> told;
  for (const stored::Chip& chip : state.node.chips()) {
    // Only a group that nobody holds is probed.
    const int id = IdOf(chip);
    if (!state.probed.contains(id) || told.contains(id) || !AwaitsReset(state, chip)) {
      continue;
    }
    const std::vector<int> group = ResetGroupOf(state, chip);
    told.insert(group.begin(), group.end());
    if (const std::string why = ProcessObstacle(state, group); !why.empty()) {
      blocked.insert(fmt::format("chip {} cannot be reset: {}", id, why));
    }
  }
  return blocked;
}

}  // namespace npud::monitor
