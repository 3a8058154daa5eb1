#include "common/settings/sources.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "common/base/text.h"

namespace npud::settings {
namespace {

using Kind = Field::Kind;

// Go reads 0x10 and 020 as sixteen.
std::optional<int64_t> ParseGoInteger(const std::string& text) {
  char* end = nullptr;
  const int64_t number = std::strtoll(text.c_str(), &end, 0);
  return !text.empty() && *end == '\0' ? std::optional(number) : std::nullopt;
}

void AddFlag(const Declaration& setting, std::string text, CommandLine& line) {
  const std::string origin = fmt::format("-{} ({})", setting.flag, setting.key);
  const std::optional<int64_t> number = ParseGoInteger(text);
  if (number && setting.field.kind != Kind::kBoolean) text = std::to_string(*number);
  if (setting.flag_minimum && number < setting.flag_minimum) {
    line.problems.push_back(fmt::format("{} must be a whole number of at least {}, not \"{}\"",
                                        origin, *setting.flag_minimum, text));
    return;
  }
  line.values[setting.key] = {{text}, origin};  // as in Go, the last one wins
}

// The flags that are no settings. False if `name` is none of them.
bool AddOwnFlag(const std::string& name, const std::optional<std::string>& value,
                CommandLine& line) {
  bool on = true;
  if (name == "config") {
    line.config_file = *value;
    return true;
  }
  if (value && !absl::SimpleAtob(*value, &on)) return false;
  if (name == "version") {
    line.version = on;
  } else if (name == "h" || name == "help") {
    line.help = on;
  } else {
    // Older manifests pass this one, and Ascend Docker Runtime announces itself without it.
    return name == "useAscendDocker";
  }
  return true;
}

}  // namespace

Source FromEnvironment(std::span<const Declaration> table, const Environment& environment) {
  Source source;
  for (const Declaration& setting : table) {
    const auto variable = environment.find(setting.variable);
    if (variable == environment.end() || Trim(variable->second).empty()) continue;
    Texts texts = {std::string(Trim(variable->second))};
    if (setting.field.kind == Kind::kList) {
      // A search path's relative entries are for other programs.
      texts = SplitList(variable->second, ':');
      std::erase_if(texts, [](const std::string& entry) {
        return !entry.starts_with('/') || entry.find("..") != std::string::npos;
      });
    }
    source.values[setting.key] = {texts, fmt::format("${} ({})", setting.variable, setting.key)};
  }
  return source;
}

CommandLine FromFlags(std::span<const Declaration> table, std::span<const std::string> arguments) {
  CommandLine line;
  while (!arguments.empty() && arguments[0].size() > 1 && arguments[0].starts_with('-')) {
    const std::string argument = arguments[0].substr(arguments[0].starts_with("--") ? 2 : 1);
    arguments = arguments.subspan(1);
    if (argument.empty()) break;
    const std::string name = argument.substr(0, argument.find('='));
    std::optional<std::string> value;
    if (name.size() < argument.size()) value = argument.substr(name.size() + 1);

    const auto setting = std::ranges::find(table, name, &Declaration::flag);
    const bool declared = !name.empty() && setting != table.end();
    const bool needs_value =
        name == "config" || (declared && setting->field.kind != Kind::kBoolean);
    if (needs_value && !value && !arguments.empty()) {
      value = arguments[0];
      arguments = arguments.subspan(1);
    }

    if (needs_value && !value) {
      line.problems.push_back(fmt::format("-{} needs a value", name));
    } else if (declared) {
      AddFlag(*setting, std::string(Trim(value.value_or("true"))), line);
    } else if (!AddOwnFlag(name, value, line)) {
      line.problems.push_back(fmt::format("-{} is no flag; see -help", name));
    }
  }
  // Go would silently ignore the rest, so that "-volcanoType false" turns Volcano on.
  if (!arguments.empty()) {
    line.problems.push_back(fmt::format(
        "\"{}\" is no flag; a boolean flag takes its value as -name=false", arguments[0]));
  }
  return line;
}

}  // namespace npud::settings
