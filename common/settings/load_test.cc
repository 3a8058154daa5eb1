#include "common/settings/load.h"

#include <gmock/gmock.h>

#include "common/base/text.h"
#include "common/settings/table.h"
#include "e2e/fixtures/scratch_dir.h"
#include "e2e/fixtures/status_matchers.h"

namespace npud::settings {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;
using testing::StartsWith;
using testing::UnorderedElementsAre;

absl::StatusOr<Settings> WithFlags(std::vector<std::string> flags) {
  return Load({.arguments = std::move(flags), .as_upstream = true});
}

std::vector<std::string> Problems(const absl::StatusOr<Settings>& result) {
  return SplitList(MessageOf(result.status()), '\n');
}

TEST(Settings, EveryDefaultIsAllowedAndInTheManual) {
  const std::string manual = ReadFile("docs/configuration.md").value();
  const std::vector<std::string> lines = SplitList(manual, '\n');
  Settings settings{};
  const std::vector<Declaration> table = Declare(settings);
  for (const Declaration& setting : table) {
    const bool list = setting.field.kind == Field::Kind::kList;
    EXPECT_TRUE(setting.field.read(list ? SplitList(setting.default_value)
                                        : Texts{std::string(setting.default_value)}))
        << setting.key;
    std::string row = fmt::format("| `{}` | ", setting.key);
    if (!setting.flag.empty()) row += fmt::format("`-{}` ", setting.flag);
    if (!setting.variable.empty()) row += fmt::format("`${}` ", setting.variable);
    row += "| ";
    for (const std::string& item : SplitList(setting.default_value))
      row += fmt::format("`{}` ", item);
    row += fmt::format("| {} |", setting.help);
    EXPECT_EQ(std::ranges::count(lines, row), 1) << "docs/configuration.md needs this row:\n"
                                                 << row;
  }
  const std::string_view reference =
      std::string_view(manual).substr(manual.find("## Every setting"));
  EXPECT_EQ(std::ranges::count_if(SplitList(reference, '\n'),
                                  [](const std::string& line) { return line.starts_with("| `"); }),
            std::ssize(table));
}

TEST(Settings, SurviveBeingWrittenAndRead) {
  const Settings settings = Parse(
                                "{hostRoot: '/a b#: \"c', log: {file: /x/y.log}, driver: "
                                "{pollPeriod: 250ms}, allocation: {excludedChips: [1, 3]}}")
                                .value();
  const Settings again = Parse(ToYaml(settings)).value();
  EXPECT_EQ(ToYaml(again), ToYaml(settings));
  EXPECT_EQ(again.log.file.local, "/a b#: \"c/x/y.log");
  EXPECT_EQ(again.driver.poll_period, 250ms);
}

TEST(Settings, AFileAsPeopleSaveItReadsLikeACleanOne) {
  const std::string clean = ToYaml(Parse("{log: {level: debug}, allocation: {volcano: true, "
                                         "excludedChips: [1, 2]}, kubelet: {root: /data}}")
                                       .value());
  EXPECT_EQ(ToYaml(Parse("\xEF\xBB\xBF---\r\n# mine\r\nLog:\r\n  LEVEL: ' Debug '  "
                         "\r\n\r\nhttp:\r\nallocation:\r\n  volcano: Yes\r\n"
                         "  excludedChips: 1, 2\r\nkubelet.root: /data/\r\n")
                       .value()),
            clean);
}

TEST(Settings, EveryProblemIsListedWithItsLine) {
  EXPECT_THAT(
      Problems(Parse("log:\n  levle: info\n  maxBackups: 0\nallocation:\n  presetVnpus: false\n  "
                     "presetVnpus: true\nhttp: 80\n",
                     "f.yaml")),
      UnorderedElementsAre(
          StartsWith(
              "f.yaml line 2: log.levle is no setting; known here: edgeFile, file, json, level"),
          "f.yaml line 3: log.maxBackups must be a whole number from 1 to 180, not \"0\"",
          "f.yaml line 5: allocation.presetVnpus needs allocation.volcano: true (-volcanoType)",
          "f.yaml line 6: allocation.presetVnpus repeats f.yaml line 5: allocation.presetVnpus",
          StartsWith("f.yaml line 7: expected keys such as http.")));
  EXPECT_THAT(Parse("a: [\n", "f.yaml").status(), FailsWith("f.yaml line 2"));
  EXPECT_THAT(Parse("stateDirectory: /var/../etc").status(), FailsWith("must be an absolute path"));
}

TEST(Settings, EmptyHugeOrDeepInputIsRefused) {
  const ScratchDir scratch;
  EXPECT_THAT(Load({{"-config", scratch.Write("empty.yaml", "\n")}}).status(),
              FailsWith("is empty"));
  EXPECT_THAT(Load({{"-config", scratch.Write("big.yaml", std::string(70000, '#'))}}).status(),
              FailsWith("limit of 65536 bytes"));
  EXPECT_THAT(Parse(std::string(60000, '[')).status(), FailsWith("limit of 10 levels"));

  const auto repeated = [](const std::string& text, int times) {
    return fmt::to_string(fmt::join(std::vector(times, text), ", "));
  };
  EXPECT_THAT(Parse(fmt::format("{{log: &a {{{}}}, {}}}", repeated("json", 5000),
                                repeated("log: *a", 3000))),
              FailsWith("more keys than the limit of 1000"));
  EXPECT_THAT(Parse("allocation.excludedChips: [" + repeated("1", 256) + "]"), IsOk());
  for (const std::string& list : {"[" + repeated("1", 257) + "]", repeated("1", 257)}) {
    EXPECT_THAT(Parse("allocation.excludedChips: " + list), FailsWith("a list of at most 256"));
  }
}

TEST(Settings, AStrayCommaIsAnErrorAndNoEndlessLoop) {
  EXPECT_THAT(Parse(","), FailsWith("line 1: unexpected character"));
  EXPECT_THAT(Parse("{log: {json: true}},\n"), FailsWith("line 1: unexpected character"));
}

TEST(Settings, OtherSpellingsAreReadOrNamed) {
  EXPECT_THAT(Parse("http: {port: 0x50}"),
              FailsWith(R"(a whole number from 0 to 65535, not "0x50")"));
  EXPECT_THAT(Parse("log:\n\tlevel: debug\n"), FailsWith("line 2"));
  std::string utf16 = "\xFF\xFE";
  for (const char c : std::string_view("log: {json: true}\r\n")) utf16 += {c, '\0'};
  EXPECT_TRUE(Parse(utf16).value().log.json);
  EXPECT_THAT(Parse("log.level: \xB5\xF7"), FailsWith("not \"\uFFFD\uFFFD\"")) << "valid UTF-8";
}

TEST(Settings, APathThatTheServicesWouldReadOtherwiseIsRefused) {
  for (const char* path : {"/a /", "/\xB5\xF7", "/a\rb"}) {
    EXPECT_THAT(WithFlags({"-logFile", path}), FailsWith("must be an absolute path")) << path;
  }
  EXPECT_EQ(WithFlags({"-logFile", " /昇 腾\r"})->log.file.on_host, "/昇 腾");
}

TEST(Flags, FollowGosSyntax) {
  const Settings settings = WithFlags({"--volcanoType", "-autoStowing=F", "-listWatchPeriod",
                                       "0x10", "-hotReset", "-1", "-hotReset=1", "-logLevel=-1",
                                       "-useAscendDocker=false", "-healthz-address=8080", "--"})
                                .value();
  EXPECT_TRUE(settings.allocation.volcano);
  EXPECT_FALSE(settings.faults.auto_stowing);
  EXPECT_EQ(settings.driver.poll_period, 16s);
  EXPECT_EQ(settings.faults.hot_reset, HotReset::kOnline);
  EXPECT_EQ(settings.log.level, log::Level::kDebug);
  EXPECT_EQ(settings.http.port, 8080);
  EXPECT_FALSE(settings.http.enabled);
  EXPECT_EQ(settings.log.file.on_host, "/var/log/mindx-dl/devicePlugin/devicePlugin.log");
}

TEST(Flags, HaveUpstreamsRanges) {
  const std::map<std::string, std::pair<int, int>> ranges = {{"shareDevCount", {1, 100}},
                                                             {"listWatchPeriod", {3, 1800}},
                                                             {"hotReset", {-1, 2}},
                                                             {"linkdownTimeout", {1, 30}},
                                                             {"deviceResetTimeout", {10, 600}},
                                                             {"logLevel", {-1, 3}},
                                                             {"maxAge", {7, 700}},
                                                             {"maxBackups", {1, 180}},
                                                             {"healthz-address", {1025, 65535}}};
  for (const auto& [flag, range] : ranges) {
    const auto given = [&](int value) {
      return WithFlags({fmt::format("-{}={}", flag, value)}).status();
    };
    EXPECT_THAT(given(range.first), IsOk());
    EXPECT_THAT(given(range.second), IsOk());
    EXPECT_THAT(given(range.first - 1), FailsWith(flag));
    EXPECT_THAT(given(range.second + 1), FailsWith(flag));
  }
}

TEST(Flags, ConflictsAndStrayWordsAreRefused) {
  EXPECT_THAT(Problems(WithFlags({"-softShareDevConfigDir=/share", "-tls-cert-file=/c"})),
              ElementsAre(HasSubstr("-volcanoType"), HasSubstr("shareCount: 100"),
                          HasSubstr("-tls-private-key-file")));
  EXPECT_THAT(Problems(WithFlags({"-use310PMixedInsert", "-volcanoType", "-shareDevCount=2"})),
              SizeIs(2));
  EXPECT_THAT(WithFlags({"-volcanoType", "false"}).status(), FailsWith("\"false\" is no flag"));
  EXPECT_THAT(WithFlags({"-maxAge"}).status(), FailsWith("-maxAge needs a value"));
  const ScratchDir scratch;
  EXPECT_THAT(
      WithFlags({"-config", scratch.Write("f.yaml", "log: {maxAgeDays: 9}"), "-maxAge=8"}).status(),
      FailsWith("contradicts"));
}

TEST(Environment, FillsWhatNothingElseSets) {
  const ScratchDir scratch;
  const Settings settings = Load({{"-config", scratch.Write("f.yaml", "node: {ip: '::1'}")},
                                  {{"NODE_NAME", "n1"},
                                   {"HOST_IP", "192.0.2.1"},
                                   {"KUBELET_PORT", ""},
                                   {"LD_LIBRARY_PATH", "/a::lib:/b"}}})
                                .value();
  EXPECT_EQ(settings.node.name, "n1");
  EXPECT_EQ(settings.node.ip, "::1");
  EXPECT_EQ(settings.kubelet.port, 10250);
  EXPECT_THAT(settings.driver.library_path, SizeIs(2));
  EXPECT_THAT(Load({{}, {{"NODE_NAME", "No_Name"}}}).status(),
              FailsWith("$NODE_NAME (node.name) must be a DNS subdomain"));
}

TEST(LiveChanges, AreAppliedAndTheRestIsNamed) {
  Settings running = Parse("").value();
  EXPECT_THAT(ApplyLiveChanges(Parse("{log: {level: error, json: true}}").value(), running),
              ElementsAre("log.json"));
  EXPECT_EQ(running.log.level, log::Level::kError);
  EXPECT_FALSE(running.log.json);
}

}  // namespace
}  // namespace npud::settings
