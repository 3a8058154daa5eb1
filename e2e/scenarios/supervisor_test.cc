// The supervisor, its HTTP port and the command line, with the real binary.
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "common/base/text.h"
#include "e2e/harness/scenario.h"

namespace npud::e2e {
namespace {

using namespace testing;

TEST(Supervisor, AHealthyStartLogsNoComplaintAndStopsCleanly) {
  Suite suite;
  Instance& npud = suite.Start();
  const auto pids = suite.Pids();
  EXPECT_THAT(pids, ElementsAre(Key("duplicates"), Key("monitor"), Key("plugin"), Key("supervisor"),
                                Key("topology")));

  npud.supervisor().Signal(SIGTERM);
  EXPECT_EQ(npud.supervisor().Wait(), 0);
  EXPECT_THAT(npud.Log(), Not(HasSubstr("[error]")));
  for (const auto& [name, pid] : pids) EXPECT_FALSE(IsAlive(pid)) << name;
}

TEST(Supervisor, ServicesThatAreTurnedOffDoNotRun) {
  Suite suite;
  suite.Start("{topology: {enabled: false}, duplicates: {enabled: false}}");
  EXPECT_THAT(suite.Pids(), ElementsAre(Key("monitor"), Key("plugin"), Key("supervisor")));
}

TEST(Supervisor, LeavesNoOrphanWhenItIsKilled) {
  Suite suite;
  suite.Start();
  const auto pids = suite.Pids();
  kill(pids.at("monitor"), SIGSTOP);  // not even one that cannot act
  suite.npud().supervisor().Signal(SIGKILL);
  for (const auto& service : pids) ASSERT_EVENTUALLY(IsAlive(service.second), false);
}

TEST(Supervisor, RestartsOneServiceWhileTheOthersCarryOn) {
  Suite suite;
  suite.Start();
  auto before = suite.Pids();
  const size_t lists = suite.kubelet.history().size();

  EXPECT_EQ(suite.Cli({"restart", "monitor"}).output, "restarted monitor\n");
  ASSERT_EVENTUALLY(suite.npud().Http("/readyz").status, 200);
  auto after = suite.Pids();
  EXPECT_NE(after.extract("monitor").mapped(), before.extract("monitor").mapped());
  EXPECT_EQ(after, before);
  EXPECT_EQ(suite.kubelet.history().size(), lists);
  EXPECT_EQ(suite.Metric(R"(npud_service_restarts_total{component="monitor"})"), 1);

  EXPECT_THAT(suite.Cli({"restart", "nothing"}), FieldsAre(2, HasSubstr("there are monitor,")));
}

TEST(Supervisor, KillsAServiceWhoseLoopStands) {
  Suite suite;
  suite.Start("stallTimeout: 3s");
  const pid_t frozen = suite.Pids().at("plugin");
  kill(frozen, SIGSTOP);
  ASSERT_EVENTUALLY(IsAlive(frozen), false);
  ASSERT_EVENTUALLY(suite.npud().Http("/readyz").status, 200);
  EXPECT_THAT(suite.npud().Log(), HasSubstr("plugin has made no progress"));
}

TEST(Supervisor, ACrashLoopIsReportedAndEndsWithItsCause) {
  Suite suite;
  Instance& npud = suite.Start();
  const Path names = suite.root.Write("usr/local/deviceNameCustomization.json", "[{");
  suite.Cli({"restart", "plugin"});
  ASSERT_EVENTUALLY(npud.Http("/readyz").body, HasSubstr("plugin: exited with status 3"));
  EXPECT_EQ(npud.Http("/healthz").status, 200);

  ASSERT_THAT(RemoveAll(names), IsOk());
  ASSERT_EVENTUALLY(npud.Http("/readyz").status, 200);
}

TEST(Supervisor, ASecondInstanceWaitsAndThenTakesOver) {
  Suite suite;
  Instance& first = suite.Start("node: {podName: npud-old}");
  ASSERT_THAT(suite.kubelet.Admit("train", 2), IsOk());
  const auto pids = suite.Pids();

  const std::unique_ptr<Instance> second = suite.LaunchAnother();
  EXPECT_EQ(second->Http("/healthz").status, 200);
  EXPECT_THAT(second->Http("/readyz"),
              FieldsAre(503, HasSubstr("another npud (pod kube-system/npud-old)")));
  EXPECT_EQ(suite.kubelet.registrations(), 1);
  EXPECT_EQ(suite.Pids(), pids);

  first.supervisor().Signal(SIGTERM);
  ASSERT_EVENTUALLY(second->Http("/readyz").status, 200);
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(), SizeIs(8));
  EXPECT_EQ(ToJson(At(suite.Chip("Ascend910-0"), "holders")), R"(["default/train/main"])");
}

TEST(Http, AnswersOnlyWhatItKnows) {
  Suite suite;
  const Instance& npud = suite.Start();
  EXPECT_THAT(npud.Http("/"), FieldsAre(200, "ok"));
  EXPECT_THAT(npud.Http("/healthz?verbose"), FieldsAre(200, "ok"));
  EXPECT_EQ(npud.Http("/other").status, 404);
  EXPECT_EQ(npud.Http("/", {"-X", "POST", "-d", "body"}).status, 405);
  EXPECT_EQ(suite.Metric(R"(npud_chip_state{chip="7",state="free"})"), 1);
}

TEST(Http, IdleClientsCannotLockAProbeOut) {
  Suite suite;
  const Instance& npud = suite.Start();
  const std::string script =
      "for i in {1..200}; do exec {fd}<>/dev/tcp/127.0.0.1/$0; done; curl -s "
      "http://127.0.0.1:$0/healthz";
  EXPECT_EQ(Check({"bash", "-c", script, std::to_string(npud.port())}), "ok");
}

TEST(Http, RefusesAHeaderPastTheLimit) {
  Suite suite;
  const Instance& npud = suite.Start();
  const auto status = [&](size_t size) {
    return npud.Http("/", {"-H", "Filler: " + std::string(size, 'x')}).status;
  };
  EXPECT_EQ(status(8000), 200);
  EXPECT_EQ(status(9000), 431);
}

TEST(Http, ServesTls) {
  Suite suite;
  const Path certificate = suite.root / "tls.crt";
  const Path key = suite.root / "tls.key";
  Check({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
         "-nodes", "-subj", "/CN=npud", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key,
         "-out", certificate});
  const Instance& npud = suite.Launch(
      fmt::format("http: {{tlsCertificate: {}, tlsKey: {}}}", certificate.string(), key.string()));
  EXPECT_THAT(npud.Http("/", {"--cacert", certificate}, "https"), FieldsAre(200, "ok"));
  EXPECT_EQ(npud.Http("/").status, 0);
}

TEST(Http, ABusyPortEndsTheStart) {
  Suite suite;
  const int port = suite.Start().port();
  Suite other;
  Instance& second = other.Launch(fmt::format("http: {{port: {}}}", port));
  EXPECT_EQ(second.supervisor().Wait(), 3);
  EXPECT_THAT(second.Log(), HasSubstr("http.port: cannot listen"));
}

class AsDevicePlugin : public Test {
 protected:
  AsDevicePlugin() {
    create_symlink(NpudBinary(), program);
    suite.Configure();
  }

  Suite suite{"310p"};
  const Path program = suite.root / "device-plugin";
  const Path log_file = suite.root / "var/log/mindx-dl/devicePlugin/devicePlugin.log";
};

TEST_F(AsDevicePlugin, TakesUpstreamsFlagsAndWritesItsLogFile) {
  const auto npud =
      suite.LaunchAnother({"env", "ASCEND_DOCKER_RUNTIME=True", program, "-useAscendDocker=true",
                           "--shareDevCount", "2", "-logLevel=0"});
  const std::string resource = "huawei.com/Ascend310P";
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(resource), SizeIs(8));
  EXPECT_EQ(
      suite.kubelet.Allocate({"Ascend310P-2-1"}, resource)->envs().at("ASCEND_VISIBLE_DEVICES"),
      "2");

  ASSERT_EVENTUALLY(ReadFile(log_file).value_or(""), HasSubstr("plugin: gave Ascend310P-2-1"));
  EXPECT_THAT(npud->Log(), HasSubstr("plugin: gave Ascend310P-2-1"));
  EXPECT_THAT(npud->Log(), Not(HasSubstr("serving HTTP")));
  EXPECT_EQ(status(log_file).permissions(), std::filesystem::perms(0640));
}

TEST_F(AsDevicePlugin, RotatesAFullLogAndDropsOldBackups) {
  resize_file(suite.root.Write(log_file), 20 << 20);
  const Path old = suite.root.Write(log_file.parent_path() / "devicePlugin.7.log");
  last_write_time(old, last_write_time(old) - std::chrono::days(8));
  const auto npud = suite.LaunchAnother({program});
  ASSERT_EVENTUALLY(ReadFile(log_file).value_or(""), HasSubstr("is starting"));
  EXPECT_EQ(file_size(log_file.parent_path() / "devicePlugin.1.log"), 20 << 20);
  EXPECT_FALSE(Exists(old) || Exists(log_file.parent_path() / "devicePlugin.8.log"));
}

TEST_F(AsDevicePlugin, RefusesALogFileThatIsASymlink) {
  const Path target = suite.root.Write("precious", "untouched");
  ASSERT_THAT(MakeDirectories(log_file.parent_path()), IsOk());
  create_symlink(target, log_file);
  EXPECT_THAT(e2e::Run({program, "-config", suite.settings_file()}),
              FieldsAre(3, HasSubstr("is a symlink")));
  EXPECT_THAT(ReadFile(target), IsOkAndHolds("untouched"));
}

TEST_F(AsDevicePlugin, ListsEveryBadFlagAndFails) {
  EXPECT_THAT(
      e2e::Run(
          {program, "-config", suite.settings_file(), "-maxAge=1", "-hotReset=7", "-nonsense"}),
      FieldsAre(2, AllOf(HasSubstr("-maxAge"), HasSubstr("-hotReset"), HasSubstr("-nonsense"))));
  EXPECT_THAT(e2e::Run({program, "-version"}),
              FieldsAre(0, StartsWith("device-plugin version: v")));
  EXPECT_THAT(e2e::Run({program, "-h"}),
              FieldsAre(0, HasSubstr("allocation.volcano, -volcanoType")));
}

TEST(Logs, CanBeJson) {
  Suite suite;
  const std::vector<std::string> lines = SplitList(suite.Start("log: {json: true}").Log(), '\n');
  ASSERT_THAT(lines, Not(IsEmpty()));
  for (const std::string& line : lines)
    EXPECT_NE(TextAt(ParseJson(line).value_or(Json()), "message"), "") << line;
}

TEST(LiveSettings, AChipIsExcludedWithoutARestartAndABadEditChangesNothing) {
  Suite suite;
  suite.Start();
  ASSERT_THAT(suite.kubelet.Admit("train", 1), IsOk());
  const auto pids = suite.Pids();

  suite.Configure("allocation: {excludedChips: [0, 6]}");
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-6"));
  EXPECT_EQ(TextAt(suite.Chip("Ascend910-0"), "state"), "held");

  suite.Configure("allocation: {excludedChips: [seven]}");
  ASSERT_EVENTUALLY(suite.Cli({"status"}).output, HasSubstr("allocation.excludedChips must be"));
  EXPECT_EQ(suite.Pids(), pids);
  suite.Kill("plugin");
  ASSERT_EVENTUALLY(TextAt(suite.Chip("Ascend910-6"), "state"), "withheld");

  suite.Configure();
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(), SizeIs(8));
}

TEST(CommandLine, StatusSaysWhatIsWrongAndWhoHasTheChip) {
  Suite suite;
  suite.Start();
  EXPECT_EQ(suite.Cli({"status"}).status, 0);
  ASSERT_THAT(suite.kubelet.Admit("train", 1), IsOk());
  suite.driver.Raise(0, kSeparating);
  ASSERT_EVENTUALLY(
      suite.Cli({"status"}).output,
      ContainsRegex(
          "Ascend910-0 +faulty +[0-9ms]+ +default/train/main +fault 80E3A201 .SeparateNPU."));
  EXPECT_EQ(suite.Cli({"status"}).status, 1);

  suite.Crash();
  EXPECT_THAT(suite.Cli({"status"}), FieldsAre(3, HasSubstr("the suite is not running")));
  EXPECT_THAT(suite.Cli({"status", "-o", "xml"}), FieldsAre(2, HasSubstr("-o takes json")));
}

TEST(CommandLine, DoctorNamesEachFailureWithItsFixWhileTheSuiteIsDown) {
  Suite suite;
  suite.Configure("{kubelet: {root: /data/kubelet}, log: {maxBackups: 0}}");
  ASSERT_THAT(RemoveAll(suite.root / "dev/davinci_manager"), IsOk());
  EXPECT_THAT(suite.Cli({"doctor"}),
              FieldsAre(1, AllOf(ContainsRegex("FAIL +settings .*log.maxBackups"),
                                 ContainsRegex("FAIL +device nodes"),
                                 HasSubstr("fix: start kubelet, or set kubelet.root"),
                                 ContainsRegex("ok +kubelet +takes registrations"),
                                 ContainsRegex("FAIL +suite +is not running"))));
  EXPECT_THAT(suite.Cli({"check-config", suite.settings_file()}),
              FieldsAre(1, ContainsRegex("line [0-9]+: log.maxBackups")));
}

TEST(CommandLine, IsolatesAndReleasesAChip) {
  Suite suite;
  suite.Start();
  EXPECT_THAT(suite.Cli({"isolate", "ascend910-3", "--reason", "smells hot"}),
              FieldsAre(0, "isolated Ascend910-3\n"));
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-3"));
  EXPECT_THAT(suite.Cli({"release", "3", "-o=json"}),
              FieldsAre(0, "{\"released\":\"Ascend910-3\"}\n"));
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(), SizeIs(8));
  EXPECT_THAT(suite.Cli({"isolate", "9"}), FieldsAre(2, HasSubstr("Ascend910-0 to Ascend910-7")));
}

}  // namespace
}  // namespace npud::e2e
