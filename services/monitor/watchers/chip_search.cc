#include "services/monitor/watchers/chip_search.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/log.h"
#include "common/driver/driver_paths.h"

namespace npud::monitor {
namespace {

constexpr Duration kShortestWait = 1s;
constexpr Duration kLongestWait = 1h;

}  // namespace

std::vector<int> ChipNodesIn(const Path& dev) { return NumberedEntries(dev, "davinci"); }

ChipSearch::ChipSearch(const Settings& settings, Engine& engine, const Dcmi& driver,
                       const Dcmi::Listing& listing, std::vector<int> nodes)
    : settings_(settings),
      engine_(engine),
      incomplete_(listing.chips.empty() ? "the driver lists no chip" : listing.incomplete),
      first_nodes_(std::move(nodes)),
      started_at_(engine.now().steady) {
  for (const api::Chip& chip : listing.chips) {
    listed_nodes_.insert(driver.NodeNumberOf(chip));
  }
}

std::string ChipSearch::Missing(const std::vector<int>& nodes) const {
  for (const int node : nodes) {
    if (!listed_nodes_.contains(node))
      return fmt::format("the driver does not list /dev/davinci{}", node);
  }
  const MonitorState& state = engine_.model().state();
  for (const stored::Chip& chip : state.node.chips()) {
    if (chip.seen() && !state.observations.contains(IdOf(chip))) {
      return fmt::format("the driver no longer lists chip {}", IdOf(chip));
    }
  }
  return incomplete_;
}

bool ChipSearch::WantsRestart() {
  const std::vector<int> nodes = ChipNodesIn(settings_.driver.dev.local);
  stored::Search& search = engine_.model().search();
  missing_ = Missing(nodes);
  if (missing_.empty()) {
    search.Clear();
    return false;
  }
  const Millis now = engine_.now().steady;
  if (!search.has_began_at()) search.set_began_at(now);
  if (!Overdue().empty() && !std::exchange(warned_, true)) log::Warning("{}", Overdue());

  // A reset goes on undisturbed, unless it is its own chips that are missing.
  const MonitorState& state = engine_.model().state();
  const auto listed = [&](int chip) { return state.observations.contains(chip); };
  for (const stored::Reset& reset : state.node.resets()) {
    if (std::ranges::all_of(reset.chips(), listed)) return false;
    search.set_restarts(0);
  }
  if (std::ranges::any_of(nodes, [&](int node) {
        return !listed_nodes_.contains(node) && std::ranges::count(first_nodes_, node) == 0;
      })) {
    search.set_restarts(0);  // a node has just appeared, and its chip may need a few tries
  } else {
    const Duration first = std::max(settings_.driver.poll_period, kShortestWait);
    const Duration wait = std::min(first * (1U << std::min(search.restarts(), 12U)), kLongestWait);
    if (now < started_at_ + wait.count()) return false;
    search.set_restarts(search.restarts() + 1);
  }
  log::Info("starting afresh to list the chips again: {}", missing_);
  return true;
}

std::string ChipSearch::Overdue() const {
  const Millis began = engine_.model().stored().search().began_at();
  const bool overdue =
      !missing_.empty() && engine_.now().steady - began >= settings_.driver.start_timeout.count();
  return overdue ? "chips are missing: " + missing_ : "";
}

}  // namespace npud::monitor
