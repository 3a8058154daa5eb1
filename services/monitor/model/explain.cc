#include "services/monitor/model/explain.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>

#include "common/npu/availability.h"
#include "services/monitor/faults/faults.h"
#include "services/monitor/model/view.h"
#include "services/monitor/reset/reset_obstacles.h"
#include "services/monitor/reset/resets.h"

namespace npud::monitor {
namespace {

using Point = api::Explanation::Point;

std::string Spoken(Duration time) {
  return absl::FormatDuration(absl::Seconds(std::max<int64_t>((time + 999ms) / 1s, 0)));
}

std::string Describe(const DurationRule& rule) {
  return fmt::format("lasting {} makes it {}", Spoken(rule.timeout), LevelName(rule.level));
}

std::string Describe(const MonitorState& state, const FrequencyRule& rule) {
  return fmt::format("{} {} within {} make it {}", rule.times,
                     DurationRuleOf(state, rule.code) ? "such stretches" : "occurrences",
                     Spoken(rule.window), LevelName(rule.level));
}

std::string Effect(Code code, api::Level level) {
  if (IsNetworkCode(code)) {
    return level < api::LEVEL_SUB_HEALTH ? "it is only reported"
                                         : "the chip's network is unhealthy";
  }
  if (level < api::LEVEL_RESTART_REQUEST) return "the chip stays healthy";
  return level == api::LEVEL_PRE_SEPARATE ? "the chip is unhealthy once its pod has ended"
                                          : "the chip is unhealthy";
}

// `chip` is null for a code that is asked about in general.
std::string Remedy(const MonitorState& state, api::Level level, const stored::Chip* chip) {
  if (level < api::LEVEL_RESTART_REQUEST)
    return "it ends when the fault clears; nothing need be done";
  if (!IsRestartLevel(level)) return "the fault must clear: repair or replace the chip";
  if (state.options.hot_reset == HotReset::kNone) {
    return "the fault must clear: reset the chip if it does not, or turn on faults.hotReset";
  }
  if (chip != nullptr &&
      ResetHelpOf(state, *chip, LevelsOf(state.policy, *chip).health) != api::RESET_HELP_NONE) {
    return "the fault must clear: npud does not reset the chip now";
  }
  if (const std::string obstacle = chip ? ResetObstacle(state, *chip) : ""; !obstacle.empty()) {
    return "the fault must clear: npud cannot reset the chip while " + obstacle;
  }
  return "the fault must clear: npud resets the chip once its group is idle";
}

// `track` is null for a code that is asked about in general.
void AddRules(const MonitorState& state, Code code, const stored::Track* track, Point& point) {
  const ChipLevels& levels = state.policy.chip_levels;
  const api::Level own = track ? OwnLevel(state.policy, *track) : levels.LevelOf(code);
  if (levels.Lists(code) || IsNetworkCode(code)) {
    point.add_why(fmt::format("the policy makes it {}: {}", LevelName(own), Effect(code, own)));
  } else {
    point.add_why(
        "the policy does not list it, so it is SeparateNPU unless the driver calls it minor");
  }
  if (const std::optional<DurationRule> rule = DurationRuleOf(state, code)) {
    point.add_why(Describe(*rule) +
                  (track && track->has_by_duration() ? " (this rule fired)" : ""));
  }
  if (const FrequencyRule* rule = state.policy.escalations.FrequencyOf(code)) {
    std::string progress;
    if (track)
      progress = track->has_by_frequency() ? " (this rule fired)"
                                           : fmt::format(" ({} so far)", track->counted_at_size());
    point.add_why(Describe(state, *rule) + progress);
  }
}

std::string WayBack(const MonitorState& state, const stored::Chip& chip,
                    const stored::Track& track) {
  const FrequencyRule* frequency = state.policy.escalations.FrequencyOf(track.code());
  const std::optional<DurationRule> duration = DurationRuleOf(state, track.code());
  Duration wait = track.has_by_duration() && duration ? duration->recover_after : 0s;
  if (track.has_by_frequency()) {
    if (!frequency || !frequency->release_after) return "repair the chip, then run npud release";
    wait = std::max(wait, *frequency->release_after);
  }
  if (wait == 0s) return track.active() ? Remedy(state, LevelOf(state.policy, track), &chip) : "";
  if (track.active()) return "the fault must clear, and stay away for " + Spoken(wait);
  return "the fault must stay away for another " +
         Spoken(wait - Duration(state.now.steady - track.changed_at()));
}

Point TrackPoint(const MonitorState& state, const stored::Chip& chip, const stored::Track& track) {
  Point point;
  const api::Level level = LevelOf(state.policy, track);
  point.set_what(fmt::format("fault {} {}", state.policy.chip_levels.Spell(track.code()),
                             track.active() ? "is active" : "has cleared"));
  if (level != api::LEVEL_NORMAL) point.set_level(std::string(LevelName(level)));
  point.set_since_ms(track.since_ms());
  AddRules(state, track.code(), &track, point);
  point.set_way_back(WayBack(state, chip, track));
  return point;
}

Point& AddPoint(api::Explanation& explanation, const std::string& what,
                const std::string& way_back) {
  Point& point = *explanation.add_points();
  point.set_what(what);
  point.set_way_back(way_back);
  return point;
}

void AddRestrictions(const MonitorState& state, const stored::Chip& chip,
                     api::Explanation& explanation) {
  const Levels levels = LevelsOf(state.policy, chip);
  if (chip.has_isolation()) {
    Point& point = AddPoint(explanation, "an operator has isolated it", "run npud release");
    point.set_level(std::string(LevelName(chip.isolation().level())));
    point.set_since_ms(chip.isolation().since_ms());
    if (!chip.isolation().reason().empty()) point.add_why(chip.isolation().reason());
  }
  if (const stored::Reset* reset = state.ResetOf(IdOf(chip))) {
    std::string phase = stored::Reset::Phase_Name(reset->phase());
    std::ranges::transform(phase, phase.begin(),
                           [](char c) { return c == '_' ? ' ' : absl::ascii_tolower(c); });
    AddPoint(explanation, fmt::format("it is in the reset of chip {}", reset->faulty_chip()),
             "wait for the reset to end")
        .add_why("the reset is " + phase);
  } else if (state.node.paused()) {
    AddPoint(explanation, "npud is paused", "run npud resume");
  } else if (const std::string why = WhyUnknown(state, IdOf(chip)); !why.empty()) {
    AddPoint(explanation, "its state is unknown", "the driver must answer again; try npud doctor")
        .add_why(why);
  }
  if (IsRestartLevel(levels.health) &&
      ResetHelpOf(state, chip, levels.health) == api::RESET_HELP_MANUAL) {
    AddPoint(explanation,
             chip.reset_refusal().empty()
                 ? "npud's resets have not cured it"
                 : "the driver refuses to reset it: " + chip.reset_refusal(),
             "reset it yourself; npud tries again in " +
                 Spoken(Duration(chip.budget_refills_at() - state.now.steady)));
  }
  if ((chip.needs_readmission() && !levels.unhealthy()) ||
      (chip.network_needs_readmission() && !levels.network_unhealthy())) {
    AddPoint(explanation, "it has recovered and waits to be readmitted", "run npud release")
        .add_why("faults.autoStowing is false");
  }
}

// In order of time, and after others of the same time.
void AddHappening(api::Explanation& explanation, int64_t time_ms, const std::string& what) {
  auto& history = *explanation.mutable_history();
  history.Add()->set_time_ms(time_ms);
  history.rbegin()->set_what(what);
  for (int i = history.size() - 1; i > 0 && history[i - 1].time_ms() > time_ms; --i) {
    history.SwapElements(i - 1, i);
  }
}

const char* Verb(const api::FaultEvent& event) {
  return std::array{"cleared", "occurred", "occurred once"}.at(event.assertion());
}

std::string Describe(const api::Notice& notice) {
  if (notice.kind() == api::Notice::RESET_STARTED) return "reset started";
  if (notice.kind() == api::Notice::RESET_COMPLETED) return "reset completed";
  if (notice.kind() == api::Notice::RESET_FAILED) return "reset failed: " + notice.error();
  return fmt::format("released from {}", LevelName(notice.released(0).level()));
}

api::Explanation ExplainChip(const MonitorState& state, const stored::Chip& chip) {
  api::Explanation explanation;
  for (const stored::Track& track : chip.tracks()) {
    if (LevelOf(state.policy, track) != api::LEVEL_NORMAL || !track.counted_at().empty()) {
      *explanation.add_points() = TrackPoint(state, chip, track);
    }
  }
  AddRestrictions(state, chip, explanation);
  for (const api::FaultEvent& event : state.node.events()) {
    if (event.chip() != IdOf(chip)) continue;
    AddHappening(explanation, event.time_ms(),
                 fmt::format("fault {} {}", event.code(), Verb(event)));
  }
  for (const api::Notice& notice : state.node.notices()) {
    const bool in_group =
        std::ranges::count(notice.reset_logic_ids(), chip.description().logic_id()) > 0;
    if (in_group || (notice.chip() == IdOf(chip) && !notice.released().empty())) {
      AddHappening(explanation, notice.time_ms(), Describe(notice));
    }
  }
  return explanation;
}

api::Explanation ExplainCode(const MonitorState& state, Code code) {
  api::Explanation explanation;
  const api::Level level = state.policy.chip_levels.LevelOf(code);
  Point& point = AddPoint(explanation, "fault " + state.policy.chip_levels.Spell(code),
                          Remedy(state, level, nullptr));
  point.set_level(std::string(LevelName(level)));
  AddRules(state, code, nullptr, point);
  for (const stored::Chip& chip : state.node.chips()) {
    if (IsActive(chip, code)) point.add_why(fmt::format("chip {} has it now", IdOf(chip)));
  }
  for (const api::FaultEvent& event : state.node.events()) {
    if (ParseCode(event.code()) != code) continue;
    AddHappening(explanation, event.time_ms(),
                 fmt::format("{} on chip {}", Verb(event), event.chip()));
  }
  return explanation;
}

api::Explanation ExplainSwitchCode(const MonitorState& state, std::string code) {
  std::erase(code, ' ');
  api::Explanation explanation;
  const api::Level level = state.policy.SwitchLevelOf(code);
  Point& point = AddPoint(explanation, fmt::format("switch fault {:.50}", code), "");
  if (level == api::LEVEL_NORMAL) {
    point.add_why("the policy does not list it, so it is not reported");
  } else {
    point.set_level(std::string(LevelName(level)));
    point.add_why("it sets the node's status in SwitchInfoCfg, and changes no chip's health");
  }
  return explanation;
}

}  // namespace

absl::StatusOr<api::Explanation> Explain(const MonitorState& state, const api::Question& question) {
  if (question.has_chip()) {
    if (const stored::Chip* chip = state.FindChip(question.chip()))
      return ExplainChip(state, *chip);
    return absl::NotFoundError(fmt::format("this node has no chip {}", question.chip()));
  }
  if (question.code().starts_with('[')) return ExplainSwitchCode(state, question.code());
  if (const std::optional<Code> code = ParseCode(question.code())) return ExplainCode(state, *code);
  return absl::NotFoundError(fmt::format("\"{:.50}\" is not a fault code", question.code()));
}

}  // namespace npud::monitor
