// What Helm makes of the chart, and whether that agrees with the program.
#include <absl/strings/ascii.h>
#include <yaml-cpp/yaml.h>

#include "common/base/text.h"
#include "common/base/version.h"
#include "common/settings/load.h"
#include "common/settings/table.h"
#include "e2e/harness/scenario.h"

namespace npud::e2e {
namespace {

using namespace testing;

class Chart : public Test {
 protected:
  void SetUp() override { SKIP_IF_MISSING(MissingProgram({"helm", "promtool"})); }

  Outcome Template(const std::string& values, const std::string& release = "npud",
                   const std::string& space = "kube-system") const {
    return e2e::Run({"env", "HOME=" + scratch.path().string(), "helm", "template", release,
                     ChartFolder(), "-n", space, "-f", "-"},
                    values);
  }

  std::vector<YAML::Node> Render(const std::string& values, const std::string& release = "npud",
                                 const std::string& space = "kube-system") const {
    const Outcome outcome = Template(values, release, space);
    EXPECT_EQ(outcome.status, 0) << outcome.output;
    return YAML::LoadAll(outcome.output);
  }

  YAML::Node Object(const std::string& kind, const std::string& values) const {
    for (const YAML::Node& object : Render(values)) {
      if (object["kind"].Scalar() == kind) return object;
    }
    return {};
  }

  Words HostPaths(const std::string& values) const {
    Words paths;
    for (const YAML::Node& volume :
         Object("DaemonSet", values)["spec"]["template"]["spec"]["volumes"]) {
      if (volume["hostPath"]) paths.push_back(volume["hostPath"]["path"].Scalar());
    }
    return paths;
  }

  static std::string Example(const std::string& name) {
    return ReadFile(ChartFolder() / "examples" / name).value();
  }

  ScratchDir scratch;
};

TEST_F(Chart, HasTheProgramsVersionAndDefaults) {
  EXPECT_EQ(YAML::LoadFile(ChartFolder() / "Chart.yaml")["appVersion"].Scalar(), kVersion);
  const std::string in_values =
      YAML::Dump(YAML::LoadFile(ChartFolder() / "values.yaml")["settings"]);
  EXPECT_EQ(settings::ToYaml(settings::Parse(in_values).value()),
            settings::ToYaml(settings::Parse("").value()));
}

void ExpectRuleFits(const Json& rule, const settings::Field& field) {
  using enum settings::Field::Kind;
  const std::map<settings::Field::Kind, std::string> types = {
      {kBoolean, R"("boolean")"},
      {kInteger, R"("integer")"},
      {kDuration, R"(["string","integer"])"},
      {kText, R"("string")"},
      {kList, R"("array")"}};
  for (const Json& choice : ItemsAt(rule, "enum"))
    EXPECT_TRUE(field.read({choice.is_string() ? TextAt(choice) : ToJson(choice)}));
  if (ItemsAt(rule, "enum").empty()) EXPECT_EQ(ToJson(At(rule, "type")), types.at(field.kind));
  if (field.kind != kInteger) return;
  EXPECT_EQ(field.allowed, fmt::format("a whole number from {} to {}", ToJson(At(rule, "minimum")),
                                       ToJson(At(rule, "maximum"))));
}

TEST_F(Chart, ItsSchemaHasExactlyTheProgramsSettings) {
  const Json schema = ParseJson(ReadFile(ChartFolder() / "values.schema.json").value()).value();
  std::map<std::string, Json> rules;
  for (const auto& [name, rule] : MembersAt(schema, "properties", "settings", "properties")) {
    if (MembersAt(rule, "properties").empty()) rules[name] = rule;
    for (const auto& [inner, inner_rule] : MembersAt(rule, "properties"))
      rules[std::string(name) + "." + std::string(inner)] = inner_rule;
  }
  Settings settings{};
  for (const settings::Declaration& setting : settings::Declare(settings)) {
    SCOPED_TRACE(setting.key);
    const auto rule = rules.extract(std::string(setting.key));
    ASSERT_FALSE(rule.empty());
    ExpectRuleFits(rule.mapped(), setting.field);
  }
  EXPECT_THAT(rules, IsEmpty());
  EXPECT_THAT(Template("settings: {allocation: {vulcano: true}}"),
              FieldsAre(1, HasSubstr("vulcano")));
}

TEST_F(Chart, EveryExampleGivesValidSettings) {
  int examples = 0;
  for (const auto& file : std::filesystem::directory_iterator(ChartFolder() / "examples")) {
    ++examples;
    const std::string text =
        Object("ConfigMap", Example(file.path().filename()))["data"]["npud.yaml"].Scalar();
    EXPECT_THAT(settings::Parse(text, file.path()).status(), IsOk());
  }
  EXPECT_EQ(examples, 7);
}

TEST_F(Chart, AnotherKubeletRootMovesPodResourcesButNotDevicePlugins) {
  EXPECT_THAT(
      HostPaths("settings: {kubelet: {root: /data/kubelet}}"),
      AllOf(IsSupersetOf({"/data/kubelet/pod-resources", "/var/lib/kubelet/device-plugins"}),
            Not(Contains("/var/lib/kubelet/pod-resources"))));
}

TEST_F(Chart, AsksOnlyForWhatTheEnabledFeaturesNeed) {
  EXPECT_THAT(
      HostPaths("settings: {kubernetes: {enabled: false}, duplicates: {enabled: false}}"),
      UnorderedElementsAre("/", "/dev", "/run/vnpu_cfg_lock", "/usr/local", "/var/lib/npud",
                           "/var/lib/kubelet/device-plugins", "/var/lib/kubelet/pod-resources"));
  EXPECT_THAT(HostPaths(Example("k3s.yaml")),
              AllOf(Contains("/run/k3s/containerd"), Not(Contains("/run"))));
  EXPECT_THAT(HostPaths("settings: {shadow: true}"),
              Each(Not(AnyOf(StartsWith("/user"), "/var/lib/npud"))));
  EXPECT_TRUE(Object("ClusterRole", Example("edge.yaml")).IsNull());
  EXPECT_THAT(YAML::Dump(Object("ClusterRole", "")),
              AllOf(HasSubstr("nodes/pods"), Not(HasSubstr("nodes/proxy"))));
}

TEST_F(Chart, CreatesNoneOfTheDriversPathsAndRequiresNoneThatAHostMayLack) {
  const YAML::Node daemon_set = Object("DaemonSet", R"(settings:
    driver: {directory: /opt/npu/driver}
    allocation: {volcano: true, presetVnpus: false, driverMounts: [/etc/hccn.conf]})");
  std::map<std::string, std::string> types;
  for (const YAML::Node& volume : daemon_set["spec"]["template"]["spec"]["volumes"]) {
    if (const YAML::Node host = volume["hostPath"])
      types[host["path"].Scalar()] = host["type"].Scalar();
  }
  EXPECT_THAT(types, IsSupersetOf({Pair("/etc/vnpu.cfg", "File"),
                                   Pair("/var/lib/kubelet/pod-resources", "DirectoryOrCreate")}));
  EXPECT_THAT(types, Each(Key(Not(AnyOf(StartsWith("/opt"), "/etc/hccn.conf")))));
}

TEST_F(Chart, AHostPathTakesThePlaceOfAScratchFolder) {
  const auto mount_points = [&](const std::string& values) {
    const YAML::Node daemon_set = Object("DaemonSet", values);
    Words points;
    for (const YAML::Node& mount :
         daemon_set["spec"]["template"]["spec"]["containers"][0]["volumeMounts"]) {
      const std::string point = mount["mountPath"].Scalar();
      if (point.starts_with("/var/log") || point == "/tmp" || point == "/run")
        points.push_back(point);
    }
    return points;
  };
  for (const char* values :
       {"", "hostPaths: [{path: /var/log/lingqu, writable: true}, {path: /tmp}]"}) {
    EXPECT_THAT(mount_points(values),
                UnorderedElementsAre("/run", "/tmp", "/var/log", "/var/log/lingqu"));
  }
  // A mount point inside it would have to be made on the host.
  EXPECT_THAT(mount_points("hostPaths: [{path: /var/log}]"),
              UnorderedElementsAre("/run", "/tmp", "/var/log"));
}

TEST_F(Chart, ReleasesShareNoName) {
  std::set<std::string> names;
  for (const auto& [release, space] :
       {std::pair("a", "x"), std::pair("b", "x"), std::pair("a", "y")}) {
    for (const YAML::Node& object :
         Render("monitoring: {podMonitor: true, rules: true, dashboard: true}", release, space)) {
      const std::string name = fmt::format("{} {} {}", object["kind"].Scalar(),
                                           object["metadata"]["namespace"].as<std::string>(""),
                                           object["metadata"]["name"].Scalar());
      EXPECT_TRUE(names.insert(name).second) << name;
    }
  }
}

TEST_F(Chart, TakesAnOfflineRegistryAndADigest) {
  const std::string digest = "sha256:" + std::string(64, 'a');
  const YAML::Node pod = Object("DaemonSet", "image: {registry: mirror.example.com, digest: '" +
                                                 digest + "'}")["spec"]["template"]["spec"];
  EXPECT_EQ(pod["containers"][0]["image"].Scalar(), "mirror.example.com/npud@" + digest);
}

TEST_F(Chart, EveryAlertIsTestedAndLinksToItsSectionOfTheRunbook) {
  const Path tests = std::filesystem::canonical("e2e/chart/rules_test.yaml");
  EXPECT_THAT(e2e::Run({"promtool", "test", "rules", tests}), FieldsAre(0, HasSubstr("SUCCESS")));
  const YAML::Node rules =
      Object("PrometheusRule",
             "monitoring: {rules: true, runbookUrl: 'https://example.com/r'}")["spec"]["groups"][0]
                                                                              ["rules"];
  ASSERT_GT(rules.size(), 0);
  for (const YAML::Node& rule : rules) {
    const std::string alert = rule["alert"].Scalar();
    EXPECT_EQ(rule["annotations"]["runbook_url"].Scalar(),
              "https://example.com/r#" + absl::AsciiStrToLower(alert));
    EXPECT_THAT(ReadFile("docs/runbook.md"), IsOkAndHolds(HasSubstr("\n## " + alert + "\n")));
    EXPECT_THAT(ReadFile(tests), IsOkAndHolds(HasSubstr("alertname=\"" + alert + "\"")));
  }
}

}  // namespace
}  // namespace npud::e2e
