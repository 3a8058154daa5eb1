#include "common/settings/sources.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "common/text.h"

namespace npud::settings {
namespace {

using Kind = Field::Kind;

class YamlReader {
 public:
  YamlReader(std::span<const Declaration> table, std::string name)
      : table_(table), name_(std::move(name)) {}

  Source Read(const std::string& text) && {
    try {
      for (const YAML::Node& document : YAML::LoadAll(text)) ReadSection("", document);
    } catch (const YAML::Exception& error) {
      source_.problems.push_back(fmt::format("{}: {}", Where(error.mark), error.msg));
    }
    return std::move(source_);
  }

 private:
  std::string Where(const YAML::Mark& mark) const {
    return fmt::format("{} line {}", name_, mark.line + 1);
  }

  // What may follow `prefix`, which is empty or ends in a dot.
  std::set<std::string_view> NamesUnder(std::string_view prefix) const {
    std::set<std::string_view> names;
    for (const Declaration& setting : table_) {
      if (!EqualsIgnoringCase(setting.key.substr(0, prefix.size()), prefix)) continue;
      const std::string_view rest = setting.key.substr(prefix.size());
      names.insert(rest.substr(0, rest.find('.')));
    }
    return names;
  }

  void ReadSection(const std::string& prefix, const YAML::Node& section) {
    if (section.IsNull()) return;
    if (!section.IsMap()) {
      source_.problems.push_back(fmt::format("{}: expected keys such as {}{}",
                                             Where(section.Mark()), prefix,
                                             *NamesUnder(prefix).begin()));
      return;
    }
    for (const auto& entry : section) {
      const std::string key = prefix + entry.first.Scalar();
      const std::string origin = fmt::format("{}: {}", Where(entry.first.Mark()), key);
      const auto setting = std::ranges::find_if(
          table_, [&](const Declaration& each) { return EqualsIgnoringCase(each.key, key); });
      if (setting != table_.end()) {
        ReadValue(*setting, entry.second, origin);
      } else if (!NamesUnder(key + ".").empty()) {
        ReadSection(key + ".", entry.second);
      } else {
        const auto append = [](std::string* out, std::string_view name) { *out += name; };
        source_.problems.push_back(fmt::format("{} is no setting; known here: {}", origin,
                                               absl::StrJoin(NamesUnder(prefix), ", ", append)));
      }
    }
  }

  void ReadValue(const Declaration& setting, const YAML::Node& value, const std::string& origin) {
    if (value.IsNull()) return;
    const bool is_list = setting.field.kind == Kind::kList;
    Texts texts;
    if (value.IsScalar()) {
      texts = is_list ? SplitList(value.Scalar()) : Texts{std::string(Trim(value.Scalar()))};
    } else if (is_list && value.IsSequence()) {
      for (const auto& item : value) texts.emplace_back(Trim(item.Scalar()));
    } else {
      source_.problems.push_back(fmt::format("{} must be {}", origin, setting.field.allowed));
      return;
    }
    const auto [first, added] = source_.values.emplace(setting.key, Given{texts, origin});
    if (!added)
      source_.problems.push_back(fmt::format("{} repeats {}", origin, first->second.origin));
  }

  std::span<const Declaration> table_;
  std::string name_;
  Source source_;
};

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

Source FromYaml(std::span<const Declaration> table, const std::string& name,
                const std::string& text) {
  return YamlReader(table, name).Read(text);
}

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
      AddFlag(*setting, value.value_or("true"), line);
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
