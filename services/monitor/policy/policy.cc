#include "services/monitor/policy/policy.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/npu/availability.h"

namespace npud {

std::string_view BuiltInLevels(std::string_view name);

namespace monitor {
namespace {

// The second of these in a day isolates the chip. From the same source as levels.txt.
constexpr auto kIsolatedOnRepeat = std::to_array<Code>({
    0x80A18008, 0x80A38008, 0x80A58008, 0x80B58000, 0x80B78000, 0x80B98000, 0x80B98008,
    0x80BB8000, 0x80BB8008, 0x80BD8000, 0x80BD8008, 0x80C78008, 0x80C98000, 0x80C98008,
    0x80CB8008, 0x80CD8008, 0x80CF8008, 0x80D98008, 0x80DE1801, 0x80DF8008, 0x80E01801,
    0x80E18008, 0x80E38008, 0x80E39200, 0x80E3A202, 0x80E3A203, 0x80E78000, 0x80E78008,
    0x80F18000, 0x80F18008, 0x80F38008, 0x80F78008, 0x81318008, 0x81338008, 0x813B8008,
    0x81478008, 0x81578008, 0x815F8008, 0x81938008, 0x81958008, 0x81978008,
});

template <typename Rule>
const Rule* RuleOf(const std::vector<Rule>& rules, Code code) {
  const auto found = std::ranges::find(rules, code, &Rule::code);
  return found == rules.end() ? nullptr : &*found;
}

void AddBuiltInLevels(Policy& policy) {
  api::Level level = api::LEVEL_NORMAL;
  for (const std::string& line : SplitList(BuiltInLevels("levels.txt"), '\n')) {
    if (line.starts_with('#')) continue;
    if (const auto heading = LevelNamed(line)) {
      level = *heading;
      continue;
    }
    for (const std::string& code : SplitList(line, ' ')) {
      if (!policy.chip_levels.Add(code, level)) policy.switch_levels.push_back({code, level});
    }
  }
}

}  // namespace

bool IsNetworkCode(Code code) {
  return code == kLinkDown || code == kEthernetPortDown || code == kOneEthernetPortDown ||
         code == kBothEthernetPortsDown;
}

bool IsRestartLevel(api::Level level) {
  return level >= api::LEVEL_RESTART_REQUEST && level <= api::LEVEL_RESTART;
}

std::optional<api::Level> LevelNamed(std::string_view name) {
  for (int number = api::LEVEL_NOT_HANDLE; number <= api::Level_MAX; ++number) {
    const auto level = static_cast<api::Level>(number);
    if (EqualsIgnoringCase(LevelName(level), Trim(name))) return level;
  }
  return std::nullopt;
}

std::optional<Code> ParseCode(std::string_view hex) {
  hex = Trim(hex);
  if (hex.starts_with("0x") || hex.starts_with("0X")) hex.remove_prefix(2);
  return hex.size() > 16 ? std::nullopt : ParseInteger<Code>(hex, 16);
}

bool ChipLevels::Add(std::string_view hex, api::Level level) {
  const std::optional<Code> code = ParseCode(hex);
  if (!code) return false;
  if (IsNetworkCode(*code) && IsRestartLevel(level)) level = api::LEVEL_NOT_HANDLE;
  const auto place = std::ranges::lower_bound(sorted_, *code, {}, &Entry::code);
  if (place != sorted_.end() && place->code == *code) {
    place->level = std::max(place->level, level);
  } else {
    const std::string_view digits = Trim(hex.substr(hex.find_first_of("xX") + 1));
    sorted_.insert(place, {*code, level, static_cast<int>(digits.size())});
  }
  return true;
}

const ChipLevels::Entry* ChipLevels::Find(Code code) const {
  const auto place = std::ranges::lower_bound(sorted_, code, {}, &Entry::code);
  return place != sorted_.end() && place->code == code ? &*place : nullptr;
}

api::Level ChipLevels::LevelOf(Code code, std::optional<unsigned> severity) const {
  if (const Entry* entry = Find(code)) return entry->level;
  if (IsNetworkCode(code)) return api::LEVEL_PRE_SEPARATE;
  return severity && *severity <= kMinorSeverity ? api::LEVEL_NOT_HANDLE : api::LEVEL_SEPARATE;
}

std::string ChipLevels::Spell(Code code) const {
  const Entry* entry = Find(code);
  return fmt::format("{:0{}X}", code, entry ? entry->digits : 1);
}

const FrequencyRule* Escalations::FrequencyOf(Code code) const {
  return RuleOf(by_frequency, code);
}
const DurationRule* Escalations::DurationOf(Code code) const { return RuleOf(by_duration, code); }

api::Level Policy::SwitchLevelOf(std::string_view code) const {
  api::Level level = api::LEVEL_NORMAL;
  for (const SwitchLevel& entry : switch_levels) {
    if (EqualsIgnoringCase(entry.code, code)) level = std::max(level, entry.level);
  }
  return level;
}

Policy BuiltInPolicy() {
  Policy policy;
  AddBuiltInLevels(policy);
  auto& [by_frequency, by_duration] = policy.escalations;
  for (const Code code : kIsolatedOnRepeat) {
    by_frequency.push_back({code, 24h, 2, api::LEVEL_MANUALLY_SEPARATE});
  }
  by_frequency.push_back({0x80E18005, 24h, 3, api::LEVEL_MANUALLY_SEPARATE});
  by_frequency.push_back({kLinkDown, 24h, 5, api::LEVEL_MANUALLY_SEPARATE, 48h});
  by_duration.push_back({kLinkDown, 20s, 60s, api::LEVEL_PRE_SEPARATE});
  return policy;
}

}  // namespace monitor
}  // namespace npud
