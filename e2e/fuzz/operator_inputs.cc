// What operators write: flags, settings and upstream's JSON files.
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "common/kube/kubeconfig.h"
#include "common/npu/custom_names.h"
#include "common/settings/load.h"
#include "e2e/fixtures/scratch_dir.h"
#include "e2e/fuzz/target.h"
#include "services/cli/commands/command.h"
#include "services/monitor/policy/policy_files.h"
#include "services/monitor/probes/address_levels.h"
#include "services/monitor/probes/dpus.h"

namespace npud::fuzz {
namespace {

// One a line. A process's arguments cannot hold a zero byte.
std::vector<std::string> WordsOf(const std::string& text) {
  return absl::StrSplit(text, absl::ByAnyChar(absl::string_view("\n\0", 2)), absl::SkipEmpty());
}

// The supervisor hands the settings to the services as a file.
Meaning AsTheServicesReadThem(const absl::StatusOr<Settings>& settings) {
  RETURN_IF_ERROR(settings.status());
  std::string yaml = settings::ToYaml(*settings);
  const absl::StatusOr<Settings> again = settings::Parse(yaml);
  Require(again.ok(), "accepted settings can be read back: " + MessageOf(again.status()));
  Settings running = *settings;
  Require(settings::ApplyLiveChanges(*again, running).empty(), "they are read back unchanged");
  return yaml;
}

// A word such as "$NAME=value" is a variable.
Meaning Flags(const std::string& text) {
  settings::Invocation invocation{.as_upstream = true};
  for (const std::string& word : WordsOf(text)) {
    const size_t equals = word.find('=');
    if (word.starts_with('$') && equals != std::string::npos) {
      invocation.environment[word.substr(1, equals - 1)] = word.substr(equals + 1);
    } else {
      invocation.arguments.push_back(word);
    }
  }
  if (!settings::ReadRequest(invocation).config_file.empty())
    return "a file of the host is not read";
  return AsTheServicesReadThem(settings::Load(invocation));
}

Meaning CommandLine(const std::string& text) {
  cli::ParseArguments(WordsOf(text), "--watch").IgnoreError();
  ASSIGN_OR_RETURN(const cli::Arguments arguments,
                   cli::ParseArguments(WordsOf(text), "--reason TEXT"));
  Require(!arguments.watch, "a command takes only its own option");
  api::IsolateRequest request;
  request.set_reason(arguments.reason);
  return Travelled(request);
}

Meaning Kubeconfig(const std::string& text) {
  const auto read = [&](const Path& path) { return path == "config" ? text : "a certificate"; };
  ASSIGN_OR_RETURN(const HttpEndpoint endpoint, kube::FromKubeconfig("config", read));
  const std::string url = endpoint.Address() + endpoint.path_prefix;
  Require(url.find_first_of(" \r\n") == std::string::npos, "a server adds nothing to a request");
  Require(endpoint.tls || endpoint.token.empty(), "there is no token without TLS");
  return url + " " + endpoint.token;
}

// The levels are those of the codes that `file` mentions.
std::string Describe(const monitor::Policy& policy, const std::string& file) {
  std::string text;
  for (const std::string& word : SplitList(file, '"')) {
    const std::optional<monitor::Code> code = monitor::ParseCode(word);
    if (!code || !policy.chip_levels.Lists(*code)) continue;
    const std::string spelling = policy.chip_levels.Spell(*code);
    Require(monitor::ParseCode(spelling) == code, "a code is published as it can be read back");
    text += spelling + "=" + std::to_string(policy.chip_levels.LevelOf(*code)) + " ";
  }
  for (const auto& [code, level] : policy.switch_levels) text += code + std::to_string(level);
  for (const monitor::FrequencyRule& rule : policy.escalations.by_frequency) {
    Require(rule.release_after || rule.level == api::LEVEL_MANUALLY_SEPARATE,
            "only an isolation lasts for ever");
    text += fmt::format("{} {} {} {} {} ", rule.code, rule.window.count(), rule.times,
                        static_cast<int>(rule.level), rule.release_after.value_or(0s).count());
  }
  for (const monitor::DurationRule& rule : policy.escalations.by_duration) {
    text += fmt::format("{} {} {} {} ", rule.code, rule.timeout.count(), rule.recover_after.count(),
                        static_cast<int>(rule.level));
  }
  const auto& [enabled, cores, memory, traffic, cpu, samples] = policy.hang;
  Require(samples > 0, "a hang takes at least one sample");
  return text + fmt::format("{} {} {} {} {} {} {} {} {} {} {}", policy.grace.announce.count(),
                            policy.grace.boot.count(), policy.grace.self_healing.count(), enabled,
                            cores, memory, traffic, cpu, samples, policy.hooks.out_of_band,
                            policy.hooks.events);
}

Meaning PolicyFile(const std::string& name, const std::string& text) {
  monitor::Policy policy;
  absl::Status status = monitor::ApplyPolicyFile(name, text, policy);
  if (status.ok()) return Describe(policy, text);
  Require(Describe(policy, text) == Describe({}, text), "a refused file changes nothing");
  Require(MessageOf(status).starts_with(name), "an error names the file");
  return status;
}

Meaning DeviceNames(const std::string& text) {
  ASSIGN_OR_RETURN(const CustomNames all, CustomNames::Parse(text));
  std::string meaning;
  for (const std::string type : {"Ascend910", "Ascend310", "Ascend310P"}) {
    const CustomNames names = all.For(type);
    const std::string devices = fmt::format("{0}-0,{0}-15-99", type);
    const std::string resource = "huawei.com/" + type + "-Unhealthy";
    Require(names.BuiltInDevices(names.PublicDevices(devices)) == devices &&
                names.BuiltInResource(names.PublicResource(resource)) == resource,
            "a custom name translates back");
    meaning += names.PublicDevices(devices) + names.PublicResource(resource) +
               names.ConfigurationKey(type, "");
  }
  return meaning;
}

Meaning DpuConfig(const std::string& text) {
  static const ScratchDir sys;
  if (!Exists(sys / "class")) {
    sys.Write("class/net/eth1/device/vendor", "0x19e5\n");
    sys.Write("class/net/eth1/device/device", "0x1825\n");
    sys.Write("class/net/eth1/device/slot_id", "1\n");
  }
  ASSIGN_OR_RETURN(const api::Dpus dpus, monitor::FindDpus(sys.path(), text, {api::Chip()}));
  Require(dpus.interfaces_size() == 1, "only an interface that exists is chosen");
  return Travelled(dpus);
}

Meaning NicMapping(const std::string& text) {
  ASSIGN_OR_RETURN(const std::vector<std::string> nics, monitor::MappedNics(text, 1));
  return fmt::to_string(fmt::join(nics, " "));
}

}  // namespace

std::vector<Target> OperatorInputs() {
  using enum Target::Input;
  std::vector<Target> targets = {
      {"flags", kBytes, Flags},
      {"command-line", kBytes, CommandLine},
      {"settings", kEditedYaml,
       [](const std::string& text) { return AsTheServicesReadThem(settings::Parse(text)); }},
      {"kubeconfig", kEditedYaml, Kubeconfig},
      {"deviceNameCustomization", kEditedJson, DeviceNames},
      {"dpu-config", kEditedJson, DpuConfig},
      {"npu-nic-mapping", kEditedJson, NicMapping}};
  for (const std::string file : monitor::kPolicyFiles) {
    targets.push_back({Path(file).stem(), kEditedJson, std::bind_front(PolicyFile, file)});
  }
  return targets;
}

}  // namespace npud::fuzz
