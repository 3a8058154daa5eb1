// The settings that a YAML file gives.
#include <absl/strings/str_join.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "common/base/text.h"
#include "common/settings/sources.h"

namespace npud::settings {
namespace {

using Kind = Field::Kind;

constexpr int kDeepest = 10;
// Counted as they are read, because aliases let a small file hold millions.
constexpr int kMostKeys = 1000;

// A dry run of the parser, which throws where building the nodes would not end well.
class Precheck : public YAML::EventHandler {
 public:
  static void Run(const std::string& text) {
    std::istringstream stream(text);
    Precheck check;
    for (YAML::Parser parser(stream); parser.HandleNextDocument(check);) {
    }
  }

 private:
  using Mark = YAML::Mark;
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;

  // At a stray comma, yaml-cpp finds one empty document after another, for ever.
  void OnDocumentStart(const Mark& mark) override {
    if (std::exchange(document_, mark.pos) == mark.pos) {
      throw YAML::ParserException(mark, "unexpected character");
    }
  }
  void Enter(const Mark& mark) {
    if (++depth_ <= kDeepest) return;
    throw YAML::ParserException(mark,
                                fmt::format("nested deeper than the limit of {} levels", kDeepest));
  }
  void OnSequenceStart(const Mark& mark, const std::string&, Anchor, Style) override {
    Enter(mark);
  }
  void OnMapStart(const Mark& mark, const std::string&, Anchor, Style) override { Enter(mark); }
  void OnSequenceEnd() override { --depth_; }
  void OnMapEnd() override { --depth_; }
  void OnDocumentEnd() override {}
  void OnNull(const Mark&, Anchor) override {}
  void OnAlias(const Mark&, Anchor) override {}
  void OnScalar(const Mark&, const std::string&, Anchor, const std::string&) override {}

  int document_ = -1;
  int depth_ = 0;
};

class YamlReader {
 public:
  YamlReader(std::span<const Declaration> table, std::string name)
      : table_(table), name_(std::move(name)) {}

  Source Read(const std::string& text) && {
    try {
      Precheck::Run(text);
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
      if (++keys_ > kMostKeys) {
        throw YAML::ParserException(entry.first.Mark(),
                                    fmt::format("more keys than the limit of {}", kMostKeys));
      }
      const std::string key = prefix + entry.first.Scalar().substr(0, 100);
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
    if (const auto first = source_.values.find(setting.key); first != source_.values.end()) {
      source_.problems.push_back(fmt::format("{} repeats {}", origin, first->second.origin));
      return;
    }
    const bool is_list = setting.field.kind == Kind::kList;
    Texts texts;
    if (value.IsScalar()) {
      texts = is_list ? SplitList(value.Scalar()) : Texts{std::string(Trim(value.Scalar()))};
    } else if (is_list && value.IsSequence() && value.size() <= kMostItems) {
      for (const auto& item : value) texts.emplace_back(Trim(item.Scalar()));
    } else {
      source_.problems.push_back(fmt::format("{} must be {}", origin, setting.field.allowed));
      return;
    }
    source_.values.emplace(setting.key, Given{texts, origin});
  }

  std::span<const Declaration> table_;
  std::string name_;
  Source source_;
  int keys_ = 0;
};

}  // namespace

Source FromYaml(std::span<const Declaration> table, const std::string& name,
                const std::string& text) {
  return YamlReader(table, name).Read(text);
}

}  // namespace npud::settings
