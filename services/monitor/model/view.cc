#include "services/monitor/model/view.h"

#include <algorithm>

#include "common/npu/board.h"
#include "services/monitor/faults/faults.h"
#include "services/monitor/reset/job_recovery.h"
#include "services/monitor/reset/resets.h"

namespace npud::monitor {
namespace {

// Volcano reschedules a job on any level that a reset can cure, which would end its recovery.
api::Level Masked(api::Level level) {
  return IsRestartLevel(level) ? api::LEVEL_NOT_HANDLE : level;
}

void AddFaults(const MonitorState& state, const stored::Chip& chip, bool masked, api::Chip& view) {
  view.set_level(chip.isolation().level());
  if (chip.has_isolation()) *view.add_escalations() = chip.isolation();
  for (const stored::Track& track : chip.tracks()) {
    if (track.has_by_duration()) *view.add_escalations() = track.by_duration();
    if (track.has_by_frequency()) *view.add_escalations() = track.by_frequency();
    const api::Level level = LevelOf(state.policy, track);
    if (level == api::LEVEL_NORMAL) continue;
    api::Fault& fault = *view.add_faults();
    fault.set_code(state.policy.chip_levels.Spell(track.code()));
    fault.set_level(masked ? Masked(level) : level);
    fault.set_network(IsNetworkCode(track.code()));
    fault.set_since_ms(track.since_ms() != 0 ? track.since_ms()
                                             : std::max(track.by_duration().since_ms(),
                                                        track.by_frequency().since_ms()));
    if (fault.network()) {
      view.set_network_level(std::max(view.network_level(), fault.level()));
    } else {
      view.set_level(std::max(view.level(), fault.level()));
    }
  }
}

// The two chips of a Duo card can be reset only together, so the sound one takes no new work.
bool WaitsForPartner(const MonitorState& state, const api::Chip& chip) {
  return state.options.hot_reset == HotReset::kInference && ProductOf(chip).two_chips &&
         std::ranges::any_of(state.node.chips(), [&](const stored::Chip& other) {
           const api::Level level = LevelsOf(state.policy, other).health;
           return other.description().card_id() == chip.card_id() && IsRestartLevel(level) &&
                  ResetHelpOf(state, other, level) == api::RESET_HELP_NONE;
         });
}

std::string WhyWithheld(const MonitorState& state, const api::Chip& view, bool masked) {
  if (masked) return "its job is recovering from a fault";
  if (state.ResetOf(view.physical_id())) return "being reset";
  if (std::string unknown = WhyUnknown(state, view.physical_id()); !unknown.empty()) return unknown;
  if (view.awaits_readmission()) return "recovered, and waiting to be readmitted";
  return WaitsForPartner(state, view) ? "its card is waiting for a reset" : "";
}

api::Chip ChipView(const MonitorState& state, const stored::Chip& chip) {
  api::Chip view = chip.description();
  const stored::Reset* reset = state.ResetOf(IdOf(chip));
  const Levels levels = LevelsOf(state.policy, chip);
  const bool masked = reset ? reset->has_recovery() : AwaitsItsTurn(state, chip);
  AddFaults(state, chip, masked, view);
  const HotReset mode = state.options.hot_reset;
  view.set_spares_holder(view.level() == api::LEVEL_FREE_RESTART &&
                         (mode == HotReset::kOnline || mode == HotReset::kOffline));
  view.set_awaits_readmission(chip.needs_readmission() && !levels.unhealthy());
  view.set_network_awaits_readmission(chip.network_needs_readmission() &&
                                      !levels.network_unhealthy());
  view.set_reset_help(ResetHelpOf(state, chip, levels.health));
  if (reset) view.set_reset_token(reset->token());
  view.set_withheld(WhyWithheld(state, view, masked));
  return view;
}

}  // namespace

std::string WhyUnknown(const MonitorState& state, int chip) {
  if (std::string why = state.WhyNoDriver(); !why.empty()) return why;
  if (!state.observations.contains(chip)) return "the driver does not list it";
  const Reading* reading = state.ReadingOf(chip);
  if (reading && !reading->failure.empty()) return reading->failure;
  if (!reading || !state.observations.at(chip).faults_known)
    return "its faults have not been read yet";
  return state.observations.at(chip).doubt;
}

api::Hardware ViewOf(const MonitorState& state) {
  api::Hardware view;
  *view.mutable_board() = state.node.board();
  for (const stored::Chip& chip : state.node.chips()) {
    if (chip.seen()) *view.add_chips() = ChipView(state, chip);
  }
  *view.mutable_events() = state.node.events();
  *view.mutable_notices() = state.node.notices();
  *view.mutable_recoveries() = state.node.outcomes();
  for (const stored::Reset& reset : state.node.resets()) {
    if (reset.has_recovery()) *view.add_recoveries() = reset.recovery();
  }
  return view;
}

}  // namespace npud::monitor
