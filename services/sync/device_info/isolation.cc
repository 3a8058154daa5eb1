#include "services/sync/device_info/isolation.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/base/text.h"
#include "common/npu/availability.h"

namespace npud::sync {
namespace {

// A name that is misread counts as a release, so letter case does not matter, and a space, a
// semicolon or the comma of a Chinese keyboard separates names too.
std::set<int> ChipsIn(const CustomNames& names, api::Family family, std::string list) {
  std::ranges::replace_if(list, [](char c) { return !absl::ascii_isgraph(c) || c == ';'; }, ',');
  std::string prefix = names.PublicDevices(ChipName(family, 0));
  prefix.pop_back();
  std::set<int> chips;
  for (const std::string& name : SplitList(list)) {
    const bool prefixed = EqualsIgnoringCase(name.substr(0, prefix.size()), prefix);
    const std::optional<int> chip =
        ParseChipName(family, name.substr(prefixed ? prefix.size() : 0));
    if (chip) chips.insert(*chip);
  }
  return chips;
}

const char* UpgradeType(api::Escalation::Cause cause) {
  if (cause == api::Escalation::FREQUENCY) return "FaultFrequency";
  return cause == api::Escalation::DURATION ? "FaultDuration" : "FaultAutofill";
}

}  // namespace

bool IsIsolated(const api::Chip& chip) {
  return std::ranges::count(chip.escalations(), api::LEVEL_MANUALLY_SEPARATE,
                            &api::Escalation::level) > 0;
}

std::string IsolatedList(const NodeState& state) {
  std::vector<const api::Chip*> isolated;
  for (const api::Chip& chip : state.hardware.chips()) {
    if (IsIsolated(chip)) isolated.push_back(&chip);
  }
  std::ranges::sort(isolated, {}, &api::Chip::logic_id);
  std::string list;
  for (const api::Chip* chip : isolated) {
    list += (list.empty() ? "" : ",") + state.PublicChipName(chip->physical_id());
  }
  return list;
}

std::string ReasonsJson(const NodeState& state, std::span<const api::Chip> chips) {
  std::map<std::string, JsonArray> reasons;
  for (const api::Chip& chip : chips) {
    for (const api::Escalation& reason : chip.escalations()) {
      reasons[state.PublicChipName(chip.physical_id())].push_back(
          JsonObject{{"upgrade_time", reason.since_ms()},
                     {"fault_code", reason.code().empty() ? "AutofillFaultCode"
                                                          : absl::AsciiStrToLower(reason.code())},
                     {"fault_level", LevelName(reason.level())},
                     {"upgrade_type", UpgradeType(reason.cause())}});
    }
  }
  return ToJson(JsonObject(reasons.begin(), reasons.end()));
}

std::set<Edit> IsolationEdits(const NodeState& state, const Json& config_map) {
  // Without the key the map was emptied or remade, which releases nothing.
  if (!At(config_map, "data", kIsolatedKey).is_string()) return {};
  const api::Family family = state.traits().family;
  const std::set<int> now = ChipsIn(state.names, family, TextAt(config_map, "data", kIsolatedKey));
  const std::set<int> before = ChipsIn(
      state.names, family, TextAt(config_map, "metadata", "annotations", kLastIsolatedAnnotation));
  std::set<Edit> edits;
  for (const api::Chip& chip : state.hardware.chips()) {
    const int id = chip.physical_id();
    if (now.contains(id) != before.contains(id)) edits.insert({id, now.contains(id)});
  }
  return edits;
}

api::RecordedIsolation RecordedIsolation(const CustomNames& names, const Json& config_map) {
  std::set<int> chips;
  for (const FamilyTraits& traits : Families()) {
    chips.merge(ChipsIn(names, traits.family, TextAt(config_map, "data", kIsolatedKey)));
  }
  api::RecordedIsolation recorded;
  recorded.mutable_chips()->Add(chips.begin(), chips.end());
  recorded.set_reasons_json(names.BuiltInDevices(TextAt(config_map, "data", kReasonsKey)));
  return recorded;
}

}  // namespace npud::sync
