#include "common/settings/load.h"

#include <absl/strings/str_join.h>
#include <yaml-cpp/emitter.h>

#include "common/base/text.h"
#include "common/base/utf8.h"
#include "common/settings/sources.h"

namespace npud::settings {
namespace {

constexpr size_t kLargestFile = size_t{64} << 10U;

Texts DefaultOf(const Declaration& setting, bool as_upstream) {
  const std::string_view text = as_upstream
                                    ? setting.upstream_default.value_or(setting.default_value)
                                    : setting.default_value;
  return setting.field.kind == Field::Kind::kList ? SplitList(text) : Texts{std::string(text)};
}

// A shadow leaves nothing on the host, and resets no chip.
void ConfineToRunDirectory(Settings& settings) {
  settings.state_directory = settings.run_directory / "state";
  settings.kubernetes.reset_directory = settings.run_directory / "reset";
  settings.kubernetes.data_trace_directory = settings.run_directory / "data-trace";
  settings.log.file = settings.log.edge_file = {};
  settings.topology.enabled = false;
  settings.faults.hot_reset = HotReset::kNone;
}

class Loader {
 public:
  const std::vector<Declaration>& table() const { return table_; }
  const Settings& settings() const { return settings_; }

  absl::StatusOr<Settings> Load(const Invocation& invocation) {
    const CommandLine flags = FromFlags(table_, invocation.arguments);
    Source file;
    if (!flags.config_file.empty()) {
      if (const auto text = ReadFile(flags.config_file, kLargestFile); !text.ok()) {
        file.problems.push_back(MessageOf(text.status()));
      } else if (Trim(*text).empty()) {
        // More likely a failed save than a wish, and it would end the exclusion of chips.
        file.problems.push_back(flags.config_file.string() +
                                " is empty; write {} for the defaults");
      } else {
        file = FromYaml(table_, flags.config_file, *text);
      }
    }
    return Combine(FromEnvironment(table_, invocation.environment), file, flags,
                   invocation.as_upstream);
  }

  absl::StatusOr<Settings> Combine(const Source& environment, const Source& file,
                                   const Source& flags, bool as_upstream) {
    for (const Source* source : {&file, &flags}) {
      problems_.insert(problems_.end(), source->problems.begin(), source->problems.end());
    }
    for (const Declaration& setting : table_) {
      setting.field.read(DefaultOf(setting, as_upstream));
      const bool in_file = Apply(setting, file);
      const Texts from_file = setting.field.write();
      const bool in_flags = Apply(setting, flags);
      if (in_file && in_flags && setting.field.write() != from_file) {
        problems_.push_back(fmt::format("{} contradicts {}", origins_[setting.key],
                                        file.values.at(setting.key).origin));
      }
      if (!in_file && !in_flags) Apply(setting, environment);
    }
    CheckCombinations();
    if (settings_.shadow) ConfineToRunDirectory(settings_);
    if (problems_.empty()) return settings_;
    for (std::string& problem : problems_) problem = Excerpt(problem, 500);
    return absl::InvalidArgumentError(absl::StrJoin(problems_, "\n"));
  }

 private:
  bool Apply(const Declaration& setting, const Source& source) {
    const auto entry = source.values.find(setting.key);
    if (entry == source.values.end()) return false;
    const Given& given = entry->second;
    origins_[setting.key] = given.origin;
    if (setting.field.read(given.texts)) return true;
    problems_.push_back(fmt::format("{} must be {}, not \"{}\"", given.origin,
                                    setting.field.allowed,
                                    Excerpt(absl::StrJoin(given.texts, ", "), 100)));
    return false;
  }

  void CheckCombinations() {
    const auto require = [&](bool chosen, std::string_view key, bool met, std::string_view need) {
      if (chosen && !met) problems_.push_back(fmt::format("{} needs {}", origins_[key], need));
    };
    const auto& a = settings_.allocation;
    const bool api = settings_.kubernetes.enabled;
    constexpr std::string_view kVolcano = "allocation.volcano: true (-volcanoType)";
    constexpr std::string_view kUnshared = "allocation.shareCount: 1 (-shareDevCount)";
    constexpr std::string_view kApi = "kubernetes.enabled: true";
    require(a.dynamic_vnpus(), "allocation.presetVnpus", a.volcano, kVolcano);
    require(a.dynamic_vnpus(), "allocation.presetVnpus", a.share_count == 1, kUnshared);
    require(a.mixed_insert, "allocation.mixedInsert", !a.volcano,
            "allocation.volcano: false (-volcanoType)");
    require(a.mixed_insert, "allocation.mixedInsert", a.share_count == 1, kUnshared);
    require(a.soft_share(), "allocation.softShareDirectory", a.volcano, kVolcano);
    require(a.soft_share(), "allocation.softShareDirectory", a.share_count == 100,
            "allocation.shareCount: 100 (-shareDevCount)");
    require(a.volcano, "allocation.volcano", api, kApi);
    require(settings_.shadow, "shadow", api, kApi);
    require(a.slow_node, "allocation.slowNode", api, kApi);
    require(settings_.faults.hot_reset == HotReset::kOnline, "faults.hotReset", api, kApi);
    require(settings_.duplicates.withhold, "duplicates.withhold", settings_.duplicates.enabled,
            "duplicates.enabled: true");
    const bool certificate = !settings_.http.tls_certificate.empty();
    const bool key = !settings_.http.tls_key.empty();
    require(certificate, "http.tlsCertificate", key, "http.tlsKey (-tls-private-key-file)");
    require(key, "http.tlsKey", certificate, "http.tlsCertificate (-tls-cert-file)");
  }

  Settings settings_{};
  std::vector<Declaration> table_ = Declare(settings_);
  std::map<std::string_view, std::string> origins_;
  std::vector<std::string> problems_;
};

}  // namespace

absl::StatusOr<Settings> Load(const Invocation& invocation) { return Loader().Load(invocation); }

Settings LoadWhatIsValid(const Invocation& invocation) {
  Loader loader;
  loader.Load(invocation).IgnoreError();
  return loader.settings();
}

Request ReadRequest(const Invocation& invocation) {
  return static_cast<const Request&>(FromFlags(Loader().table(), invocation.arguments));
}

std::string DescribeAll(bool as_upstream) {
  std::string text;
  const Loader loader;
  for (const Declaration& setting : loader.table()) {
    text += setting.key;
    if (!setting.flag.empty()) text += fmt::format(", -{}", setting.flag);
    if (!setting.variable.empty()) text += fmt::format(", ${}", setting.variable);
    text +=
        fmt::format("\n    {}\n    Must be {}. Default: \"{}\".\n", setting.help,
                    setting.field.allowed, absl::StrJoin(DefaultOf(setting, as_upstream), ", "));
  }
  return text;
}

absl::StatusOr<Settings> Parse(const std::string& yaml, const std::string& name) {
  Loader loader;
  return loader.Combine({}, FromYaml(loader.table(), name, yaml), {}, /*as_upstream=*/false);
}

std::string ToYaml(Settings settings) {
  YAML::Emitter out;
  out.SetStringFormat(YAML::DoubleQuoted);
  out << YAML::BeginMap;
  for (const Declaration& setting : Declare(settings)) {
    out << YAML::Auto << std::string(setting.key);
    const Texts texts = setting.field.write();
    if (setting.field.kind != Field::Kind::kList) {
      out << texts[0];
      continue;
    }
    out << YAML::Flow << YAML::BeginSeq;
    for (const std::string& text : texts) out << text;
    out << YAML::EndSeq;
  }
  out << YAML::EndMap << YAML::Newline;
  return out.c_str();
}

std::vector<std::string> ApplyLiveChanges(Settings edited, Settings& running) {
  const std::vector<Declaration> from = Declare(edited);
  const std::vector<Declaration> to = Declare(running);
  std::vector<std::string> need_restart;
  for (size_t i = 0; i < from.size(); ++i) {
    if (to[i].live) {
      to[i].field.read(from[i].field.write());
    } else if (to[i].field.write() != from[i].field.write()) {
      need_restart.emplace_back(to[i].key);
    }
  }
  return need_restart;
}

}  // namespace npud::settings
