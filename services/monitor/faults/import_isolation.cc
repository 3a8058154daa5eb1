#include "services/monitor/faults/import_isolation.h"

#include <algorithm>

#include "common/base/json.h"
#include "common/base/text.h"
#include "services/monitor/faults/faults.h"

namespace npud::monitor {
namespace {

constexpr int kHighestPhysicalId = 255;

// Only a reason that today's rules could have given is taken over, since only they can end it.
void ImportReason(MonitorState& state, stored::Chip& chip, const Json& reason, bool listed) {
  const std::optional<Code> code = ParseCode(TextAt(reason, "fault_code"));
  const std::optional<api::Level> level = LevelNamed(TextAt(reason, "fault_level"));
  if (!code || !level || (level == api::LEVEL_MANUALLY_SEPARATE && !listed)) return;
  const bool by_duration = TextAt(reason, "upgrade_type") == "FaultDuration";
  const Escalations& rules = state.policy.escalations;
  if (by_duration ? !rules.DurationOf(*code) : !rules.FrequencyOf(*code)) return;

  stored::Track& track = TrackOf(chip, *code);
  track.set_changed_at(state.now.steady);  // the record does not say when the fault recovered
  api::Escalation& escalation =
      by_duration ? *track.mutable_by_duration() : *track.mutable_by_frequency();
  escalation.set_code(state.policy.chip_levels.Spell(*code));
  escalation.set_level(*level);
  escalation.set_cause(by_duration ? api::Escalation::DURATION : api::Escalation::FREQUENCY);
  escalation.set_since_ms(IntAt(reason, "upgrade_time").value_or(state.now.unix_ms));
}

bool IsPhysicalId(int id) { return id >= 0 && id <= kHighestPhysicalId; }

}  // namespace

stored::Chip& ChipNumbered(MonitorState& state, int physical_id) {
  if (!state.FindChip(physical_id)) {
    auto& chips = *state.node.mutable_chips();
    chips.Add()->mutable_description()->set_physical_id(physical_id);
    std::sort(chips.pointer_begin(), chips.pointer_end(),
              [](const stored::Chip* a, const stored::Chip* b) { return IdOf(*a) < IdOf(*b); });
  }
  return *state.FindChip(physical_id);
}

void Isolate(const MonitorState& state, stored::Chip& chip, const std::string& reason) {
  if (!chip.has_isolation()) chip.mutable_isolation()->set_since_ms(state.now.unix_ms);
  chip.mutable_isolation()->set_level(api::LEVEL_MANUALLY_SEPARATE);
  chip.mutable_isolation()->set_cause(api::Escalation::MANUAL);
  chip.mutable_isolation()->set_reason(reason);
}

void ImportIsolation(MonitorState& state, const api::RecordedIsolation& recorded) {
  const Json reasons = ParseJson(recorded.reasons_json()).value_or(Json());
  for (const auto& member : MembersAt(reasons)) {
    const std::string_view name = member.key();
    const int id = ParseInteger<int>(name.substr(name.rfind('-') + 1)).value_or(-1);
    if (!IsPhysicalId(id)) continue;
    for (const Json& reason : ItemsAt(member.value())) {
      ImportReason(state, ChipNumbered(state, id), reason,
                   std::ranges::count(recorded.chips(), id) > 0);
    }
  }
  for (const int id : recorded.chips()) {
    if (!IsPhysicalId(id)) continue;
    stored::Chip& chip = ChipNumbered(state, id);
    if (std::ranges::none_of(chip.tracks(), [](const stored::Track& track) {
          return track.by_frequency().level() == api::LEVEL_MANUALLY_SEPARATE;
        })) {
      Isolate(state, chip, "listed in the device-info ConfigMap");
    }
  }
  state.node.set_isolation_known(true);
}

}  // namespace npud::monitor
