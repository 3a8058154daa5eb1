#include "common/npu/custom_names.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/base/json_keys.h"
#include "common/base/text.h"
#include "common/base/utf8.h"

namespace npud {
namespace {

constexpr size_t kLargestFile = size_t{64} << 10U;

bool IsNameCharacter(char c) { return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_'; }

// "Ascend910-3" and "Ascend310P-0-7" are; "Ascend310P-2c-100-0" and "Ascend310P-V-0" are not.
bool IsChipNumber(std::string_view text) {
  return !text.empty() && absl::ascii_isdigit(text.front()) &&
         text.find_first_not_of("0123456789-") == std::string_view::npos;
}

std::string ReplacePrefix(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  while (!text.empty()) {
    const size_t length = std::ranges::find_if_not(text, IsNameCharacter) - text.begin();
    std::string_view word = text.substr(0, std::max<size_t>(length, 1));
    text.remove_prefix(word.size());
    if (word.starts_with(from) && IsChipNumber(word.substr(from.size()))) {
      result += to;
      word.remove_prefix(from.size());
    }
    result += word;
  }
  return result;
}

std::optional<std::string> ReplaceResource(std::string_view resource, std::string_view from,
                                           std::string_view to) {
  if (!resource.starts_with(from)) return std::nullopt;
  const std::string_view suffix = resource.substr(from.size());
  for (const char* known :
       {"", "-Unhealthy", "-NetworkUnhealthy", "-DPUUnhealthy", "-Recovering", "-Fault"}) {
    if (suffix == known) return std::string(to).append(suffix);
  }
  return std::nullopt;
}

absl::Status Check(const char* key, const std::string& value, const char* pattern) {
  if (RE2::FullMatch(value, pattern)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("{} \"{}\" must match {}", key, Excerpt(value, 100), pattern));
}

}  // namespace

absl::StatusOr<CustomNames> CustomNames::Load(const Path& file) {
  const absl::StatusOr<std::string> text = ReadFile(file, kLargestFile);
  if (absl::IsNotFound(text.status())) return CustomNames();
  RETURN_IF_ERROR(text.status());
  absl::StatusOr<CustomNames> names = Parse(*text);
  if (!names.ok()) return WithContext(file.string(), names.status());
  return names;
}

absl::StatusOr<CustomNames> CustomNames::Parse(std::string_view json) {
  ASSIGN_OR_RETURN(const Json document, ParseJson(json));
  if (!document.is_array()) return absl::InvalidArgumentError("expected an array of entries");
  CustomNames names;
  for (const Json& item : document.get_array()) {
    const auto text = [&](const char* key) {
      const Json& member = MemberIgnoringCase(item, key);
      if (member.is_null()) return std::string();
      return member.is_string() ? std::string(Trim(member.get_string())) : ToJson(member);
    };
    Entry entry{text("ResourceType"), text("DevicePublicType"), text("DevicePublicNamePre"),
                text("PodConfigurationName")};
    if (item.is_object() && entry.resource.empty() && entry.device_prefix.empty() &&
        entry.configuration_key.empty()) {
      continue;
    }
    RETURN_IF_ERROR(Check("ResourceType", entry.type, "Ascend910|Ascend310|Ascend310P"));
    RETURN_IF_ERROR(
        Check("DevicePublicType", entry.resource, "[a-zA-Z][a-zA-Z0-9./]{8,30}[a-zA-Z0-9]"));
    RETURN_IF_ERROR(
        Check("DevicePublicNamePre", entry.device_prefix, "[a-zA-Z][a-zA-Z0-9-]{1,15}"));
    RETURN_IF_ERROR(Check("PodConfigurationName", entry.configuration_key,
                          "([a-zA-Z][a-zA-Z0-9./-]{8,61}[a-zA-Z0-9])?"));
    std::erase_if(names.entries_, [&](const Entry& earlier) { return earlier.type == entry.type; });
    names.entries_.push_back(std::move(entry));
  }
  return names;
}

CustomNames CustomNames::For(std::string_view type) const {
  CustomNames names = *this;
  std::erase_if(names.entries_, [&](const Entry& entry) { return entry.type != type; });
  return names;
}

std::string CustomNames::PublicResource(std::string_view resource) const {
  for (const Entry& entry : entries_) {
    if (auto name = ReplaceResource(resource, "huawei.com/" + entry.type, entry.resource))
      return *name;
  }
  return std::string(resource);
}

std::string CustomNames::BuiltInResource(std::string_view resource) const {
  for (const Entry& entry : entries_) {
    if (auto name = ReplaceResource(resource, entry.resource, "huawei.com/" + entry.type))
      return *name;
  }
  return std::string(resource);
}

std::string CustomNames::PublicDevices(std::string_view text) const {
  std::string result(text);
  for (const Entry& entry : entries_)
    result = ReplacePrefix(result, entry.type + "-", entry.device_prefix);
  return result;
}

std::string CustomNames::BuiltInDevices(std::string_view text) const {
  std::string result(text);
  for (const Entry& entry : entries_)
    result = ReplacePrefix(result, entry.device_prefix, entry.type + "-");
  return result;
}

std::string CustomNames::ConfigurationKey(std::string_view type, std::string_view built_in) const {
  const auto entry = std::ranges::find(entries_, type, &Entry::type);
  const bool custom = entry != entries_.end() && !entry->configuration_key.empty();
  return std::string(custom ? entry->configuration_key : built_in);
}

}  // namespace npud
