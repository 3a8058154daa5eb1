#include "services/monitor/policy/policy_files.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "common/base/json_keys.h"
#include "common/base/utf8.h"

namespace npud::monitor {
namespace {

constexpr size_t kMostCodes = 10'000;
constexpr int64_t kNeverSeconds = int64_t{1} << 32U;

struct List {
  std::string_view key;
  api::Level level;
};

constexpr auto kChipLists = std::to_array<List>({
    {"NotHandleFaultCodes", api::LEVEL_NOT_HANDLE},
    {"SubHealthFaultCodes", api::LEVEL_SUB_HEALTH},
    {"RestartRequestCodes", api::LEVEL_RESTART_REQUEST},
    {"RestartBusinessCodes", api::LEVEL_RESTART_BUSINESS},
    {"FreeRestartNPUCodes", api::LEVEL_FREE_RESTART},
    {"RestartNPUCodes", api::LEVEL_RESTART},
    {"PreSeparateNPUCodes", api::LEVEL_PRE_SEPARATE},
    {"SeparateNPUCodes", api::LEVEL_SEPARATE},
    {"NotHandleFaultNetworkCodes", api::LEVEL_NOT_HANDLE},
    {"SubHealthFaultNetworkCodes", api::LEVEL_SUB_HEALTH},
    {"PreSeparateNPUNetworkCodes", api::LEVEL_PRE_SEPARATE},
    {"SeparateNPUNetworkCodes", api::LEVEL_SEPARATE},
});

constexpr auto kSwitchLists = std::to_array<List>({
    {"NotHandleFaultCodes", api::LEVEL_NOT_HANDLE},
    {"SubHealthFaultCodes", api::LEVEL_SUB_HEALTH},
    {"RestartRequestFaultCodes", api::LEVEL_RESTART_REQUEST},
    {"PreSeparateFaultCodes", api::LEVEL_PRE_SEPARATE},
    {"SeparateFaultCodes", api::LEVEL_SEPARATE},
    {"ResetFaultCodes", api::LEVEL_SEPARATE},
});

template <typename... Args>
absl::Status Refuse(fmt::format_string<Args...> format, Args&&... args) {
  return absl::InvalidArgumentError(fmt::format(format, std::forward<Args>(args)...));
}

absl::Status NotACode(const Json& item) {
  return Refuse("{} is not a code", Excerpt(ToJson(item), 60));
}

// Calls `read` for each item of the list at `key`, if there is one. An error names the item.
absl::Status ForEach(const Json& parent, std::string_view key, const auto& read) {
  const Json& list = MemberIgnoringCase(parent, key);
  if (!list.is_null() && !list.is_array()) return Refuse("{} must be a list", key);
  if (ItemsAt(list).size() > kMostCodes)
    return Refuse("{} has more items than the limit of {}", key, kMostCodes);
  for (size_t number = 1; const Json& item : ItemsAt(list)) {
    if (const absl::Status status = read(item); !status.ok()) {
      return WithContext(fmt::format("{}, item {}", key, number), status);
    }
    ++number;
  }
  return absl::OkStatus();
}

// `add(text, level)` says whether the text is a code.
absl::Status ReadLists(const Json& file, std::span<const List> lists, const auto& add) {
  if (std::ranges::all_of(
          lists, [&](auto list) { return MemberIgnoringCase(file, list.key).is_null(); })) {
    return Refuse("it has none of the lists, such as {}", lists.front().key);
  }
  for (const List& list : lists) {
    RETURN_IF_ERROR(ForEach(file, list.key, [&](const Json& item) {
      return add(TextAt(item), list.level) ? absl::OkStatus() : NotACode(item);
    }));
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> Number(const Json& parent, std::string_view key, int64_t least,
                               int64_t most, int64_t if_absent = 0) {
  const Json& member = MemberIgnoringCase(parent, key);
  const std::optional<int64_t> value = member.is_null() ? if_absent : IntAt(member);
  if (value && *value >= least && *value <= most) return *value;
  return Refuse("{} must be a whole number from {} to {}", key, least, most);
}

absl::StatusOr<Duration> Seconds(const Json& parent, std::string_view key, int64_t least,
                                 int64_t most, Duration if_absent = 0s) {
  ASSIGN_OR_RETURN(const int64_t seconds, Number(parent, key, least, most, if_absent / 1s));
  return std::chrono::seconds(seconds);
}

absl::StatusOr<api::Level> Handling(const Json& rule) {
  const std::string name = TextAt(MemberIgnoringCase(rule, "FaultHandling"));
  if (const auto level = LevelNamed(name)) return *level;
  return Refuse("FaultHandling \"{}\" is not a level", Excerpt(name, 60));
}

// A code that is named twice keeps its first rule, which is the one that a search finds.
template <typename Rule>
absl::Status AddForEachCode(const Json& entry, Rule rule, std::vector<Rule>& rules) {
  return ForEach(entry, "EventId", [&](const Json& item) {
    const std::optional<Code> code = ParseCode(TextAt(item));
    if (!code) return NotACode(item);
    rule.code = *code;
    rules.push_back(rule);
    return absl::OkStatus();
  });
}

absl::Status ReadFrequencyRule(const Json& entry, std::vector<FrequencyRule>& rules) {
  FrequencyRule rule{};
  ASSIGN_OR_RETURN(rule.window, Seconds(entry, "TimeWindow", 60, 864'000));
  ASSIGN_OR_RETURN(const int64_t times, Number(entry, "Times", 1, 100));
  ASSIGN_OR_RETURN(rule.level, Handling(entry));
  ASSIGN_OR_RETURN(const int64_t release, Number(entry, "ReleaseTimeWindow", 0, kNeverSeconds));
  rule.times = static_cast<int>(times);
  if (release % kNeverSeconds != 0) rule.release_after = std::chrono::seconds(release);
  if (rule.release_after ? release < 60 : rule.level != api::LEVEL_MANUALLY_SEPARATE) {
    return Refuse("ReleaseTimeWindow must be 60 or more; only ManuallySeparateNPU may have none");
  }
  return AddForEachCode(entry, rule, rules);
}

absl::Status ReadDurationRule(const Json& entry, std::vector<DurationRule>& rules) {
  DurationRule rule{};
  ASSIGN_OR_RETURN(rule.timeout, Seconds(entry, "FaultTimeout", 0, 600));
  ASSIGN_OR_RETURN(rule.recover_after, Seconds(entry, "RecoverTimeout", 0, 86'400));
  ASSIGN_OR_RETURN(rule.level, Handling(entry));
  if (rule.level == api::LEVEL_MANUALLY_SEPARATE) {
    return Refuse("a duration rule cannot use ManuallySeparateNPU");
  }
  return AddForEachCode(entry, rule, rules);
}

absl::Status ReadChipLevels(const Json& file, Policy& policy) {
  // In order, because adding to the middle of the table would take quadratic time.
  std::multimap<Code, std::pair<std::string, api::Level>> listed;
  RETURN_IF_ERROR(ReadLists(file, kChipLists, [&](const std::string& text, api::Level level) {
    const std::optional<Code> code = ParseCode(text);
    if (code) listed.emplace(*code, std::pair(text, level));
    return code.has_value();
  }));
  ChipLevels levels;
  for (const auto& [code, entry] : listed) levels.Add(entry.first, entry.second);
  // An older file does not know the codes that the monitor makes. They are not unknown faults.
  for (const Code code : {kCardDropped, kHang, kOneEthernetPortDown, kBothEthernetPortsDown,
                          kUbPortDownHere, kUbPortDownEverywhere}) {
    const ChipLevels& old = policy.chip_levels;
    if (!levels.Lists(code)) levels.Add(old.Spell(code), old.LevelOf(code));
  }
  policy.chip_levels = std::move(levels);
  return absl::OkStatus();
}

// "[TYPE,SUBTYPE,PEER,na]" as the monitor spells it: eight hex digits, and a decimal subtype.
std::optional<std::string> SwitchCode(std::string text) {
  std::erase_if(text, absl::ascii_isspace);
  if (text.size() > 50 || !text.starts_with('[') || !text.ends_with(']') ||
      std::ranges::count(text, ',') != 3) {
    return std::nullopt;
  }
  std::vector<std::string> fields = SplitList(text.substr(1, text.size() - 2));
  if (fields.size() != 4) return text;
  if (const auto type = ParseCode(fields[0])) fields[0] = fmt::format("0x{:08x}", *type);
  if (const auto subtype = ParseCode(fields[1]); subtype && fields[1].find_first_of("xX") == 1) {
    fields[1] = std::to_string(*subtype);
  }
  return fmt::format("[{}]", fmt::join(fields, ","));
}

absl::Status ReadSwitchLevels(const Json& file, Policy& policy) {
  std::vector<SwitchLevel> levels;
  RETURN_IF_ERROR(ReadLists(file, kSwitchLists, [&](const std::string& text, api::Level level) {
    const std::optional<std::string> code = SwitchCode(text);
    if (code) levels.push_back({*code, level});
    return code.has_value();
  }));
  policy.switch_levels = std::move(levels);
  return absl::OkStatus();
}

absl::Status ReadCustomization(const Json& file, Policy& policy) {
  if (!file.is_object()) return Refuse("it must be a JSON object");
  Escalations rules;
  RETURN_IF_ERROR(ForEach(file, "FaultFrequency", [&](const Json& entry) {
    return ReadFrequencyRule(entry, rules.by_frequency);
  }));
  RETURN_IF_ERROR(ForEach(file, "FaultDuration", [&](const Json& entry) {
    return ReadDurationRule(entry, rules.by_duration);
  }));
  const Json& waits = MemberIgnoringCase(file, "GraceTolerance");
  Grace grace;
  ASSIGN_OR_RETURN(grace.announce, Seconds(waits, "WaitProcessReadCMTime", 5, 90, grace.announce));
  ASSIGN_OR_RETURN(grace.boot, Seconds(waits, "WaitDeviceResetTime", 60, 180, grace.boot));
  ASSIGN_OR_RETURN(grace.self_healing,
                   Seconds(waits, "WaitFaultSelfHealingTime", 1, 30, grace.self_healing));
  policy.escalations = std::move(rules);
  policy.grace = grace;
  return absl::OkStatus();
}

absl::Status ReadHangThresholds(const Json& file, Policy& policy) {
  const Json& section = MemberIgnoringCase(file, "HangDetection");
  if (!section.is_object()) return Refuse("HangDetection is missing");
  const Json& enabled = MemberIgnoringCase(section, "Enabled");
  if (!enabled.is_null() && !enabled.is_bool()) return Refuse("Enabled must be true or false");
  HangThresholds hang{.enabled = enabled == true};
  double samples = 0;
  for (const auto& [key, field] : {std::pair{"AICoreUtilization", &hang.ai_core_percent},
                                   {"HbmMemoryDelta", &hang.memory_rise},
                                   {"TrafficDelta", &hang.traffic_rise},
                                   {"CPUTimeDelta", &hang.cpu_seconds_rise},
                                   {"DetectDuration", &samples}}) {
    const Json& member = MemberIgnoringCase(MemberIgnoringCase(section, "Threshold"), key);
    if (!member.is_null() && !member.is_number()) return Refuse("{} must be a number", key);
    const double value = member.is_null() ? 0 : member.to_number<double>();
    if (value >= 0) *field = value;  // upstream documents a negative one as "the default"
  }
  if (samples >= 1) hang.idle_samples = static_cast<int>(std::min(samples, 1e6));
  policy.hang = hang;
  return absl::OkStatus();
}

absl::Status ReadResetHooks(const Json& file, Policy& policy) {
  if (!file.is_array()) return Refuse("it must be a JSON list");
  ResetHooks hooks{.out_of_band = false, .events = false};
  for (const Json& entry : ItemsAt(file)) {
    const std::string name = TextAt(MemberIgnoringCase(entry, "pluginName"));
    const std::string state = TextAt(MemberIgnoringCase(entry, "state"));
    const bool on = EqualsIgnoringCase(Trim(state), "ON");
    if (!on && !EqualsIgnoringCase(Trim(state), "OFF")) {
      return Refuse("the state of \"{}\" must be ON or OFF", Excerpt(name, 60));
    }
    if (EqualsIgnoringCase(Trim(name), "outbandReset")) hooks.out_of_band = on;
    if (EqualsIgnoringCase(Trim(name), "resetRecord")) hooks.events = on;
  }
  policy.hooks = hooks;
  return absl::OkStatus();
}

}  // namespace

absl::Status ApplyPolicyFile(std::string_view name, std::string_view text, Policy& policy) {
  constexpr std::array kReaders = {ReadChipLevels, ReadSwitchLevels, ReadCustomization,
                                   ReadHangThresholds, ReadResetHooks};
  const auto read = kReaders.at(std::ranges::find(kPolicyFiles, name) - kPolicyFiles.begin());
  const absl::StatusOr<Json> file = ParseJson(text);
  const absl::Status status = file.ok() ? read(*file, policy) : file.status();
  return status.ok() ? status : WithContext(name, status);
}

}  // namespace npud::monitor
