// What kubelet is told of the chips, whatever the driver, kubelet or npud's own processes do.
#include <fmt/core.h>

#include <csignal>
#include <span>

#include "common/base/backoff.h"
#include "e2e/harness/scenario.h"
#include "protos/kubelet/device_plugin.rpc.h"

namespace npud::e2e {
namespace {

using namespace testing;

// Twice within a day isolates the chip until an operator releases it.
constexpr uint32_t kIsolatingWhenRepeated = 0x80C98000;

// Every health that kubelet has been told for the device since its `first` list.
std::set<std::string> HealthsOf(const Suite& suite, const std::string& id, size_t first = 0) {
  std::set<std::string> healths;
  for (const v1beta1::DeviceList& list : std::span(suite.kubelet.history()).subspan(first)) {
    for (const v1beta1::Device& device : list.devices()) {
      if (device.id() == id) healths.insert(device.health());
    }
  }
  return healths;
}

int64_t Descriptors(pid_t pid) { return std::ssize(NamesIn(fmt::format("/proc/{}/fd", pid))); }

TEST(FirstList, NeverOffersAChipWhoseFaultIsOlderThanTheStart) {
  Suite suite;
  suite.driver.Raise(3, kSeparating);
  suite.driver.Delay({.chip = 3, .name = "get_device_errorcode"}, 300ms);
  suite.Start();
  EXPECT_THAT(HealthsOf(suite, "Ascend910-3"), ElementsAre("Unhealthy"));
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(), SizeIs(7));
}

TEST(FirstList, WaitsAliveButUnreadyForALateDriverAndLateChips) {
  Suite suite;
  suite.driver.Fail({.name = "init"});
  for (int chip = 4; chip < 8; ++chip) suite.driver.SetHidden(chip, true);
  Instance& npud = suite.Launch();
  ASSERT_EVENTUALLY(npud.Http("/readyz").body, ContainsRegex("monitor: .*driver"));
  EXPECT_EQ(npud.Http("/healthz").status, 200);
  EXPECT_EQ(suite.kubelet.registrations(), 0);

  suite.driver.Heal();
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(), SizeIs(4));
  for (int chip = 4; chip < 8; ++chip) suite.driver.SetHidden(chip, false);
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(), SizeIs(8));
  EXPECT_EQ(suite.kubelet.registrations(), 1);
  EXPECT_EQ(npud.supervisor().Status(), std::nullopt);
}

TEST(FirstList, HasUpstreamsNamesAndNumaNodesOnEveryFamily) {
  const std::map<std::string, std::string> types = {
      {"310", "Ascend310"},  {"310b", "Ascend310"}, {"310p", "Ascend310P"}, {"910", "Ascend910"},
      {"910b", "Ascend910"}, {"a3", "Ascend910"},   {"a5", "npu"}};
  for (const auto& [node, type] : types) {
    Suite suite(node);
    suite.Start();
    std::vector<std::string> expected;
    for (const int chip : suite.driver.chips())
      expected.push_back(fmt::format("{}-{}", type, chip));
    EXPECT_THAT(suite.kubelet.Healthy("huawei.com/" + type), UnorderedElementsAreArray(expected))
        << node;
    if (node != "910b") continue;
    for (int chip = 0; chip < 8; ++chip) {
      EXPECT_EQ(suite.kubelet.Devices().devices(chip).topology().nodes(0).id(),
                suite.driver.Inspect(chip).numa_node);
    }
  }
}

TEST(Faults, OneThatPassesTakesTheChipOutAndBringsItBackOnTheSameStream) {
  Suite suite;
  suite.Start();
  suite.driver.Raise(3, kSeparating);
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-3"));
  EXPECT_EQ(suite.Metric(R"(npud_chip_state{chip="3",state="faulty"})"), 1);
  EXPECT_THAT(suite.kubelet.Allocate({"Ascend910-3"}),
              FailsWith("Ascend910-3 is not available: fault 80E3A201"));

  suite.driver.Clear(3, kSeparating);
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(), SizeIs(8));
  EXPECT_EQ(TextAt(suite.Chip("Ascend910-3"), "state"), "free");
  EXPECT_EQ(suite.kubelet.registrations(), 1);
}

TEST(Faults, OneWhoseEventIsLostIsFoundByPolling) {
  Suite suite;
  suite.Start();
  suite.driver.Raise(2, kSeparating, sim::Event::kLost);
  suite.driver.SetDropped(6, true);
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-2", "Ascend910-6"));
}

TEST(Faults, ReachKubeletWhileNoStateCanBeSaved) {
  Suite suite;
  suite.Start();
  // No state file can be replaced while a folder stands in its spare's place.
  for (const auto& file : std::filesystem::directory_iterator(suite.root / "var/lib/npud")) {
    const std::string name = file.path().filename();
    if (!name.starts_with('.'))
      Await("a folder", [&] {
        const Path spare = suite.root / "var/lib/npud" / ("." + name + ".spare");
        return RemoveAll(spare).ok() && MakeDirectories(spare / "x").ok();
      });
  }
  suite.driver.Raise(3, kSeparating);
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-3"));
  EXPECT_THAT(suite.kubelet.Admit("train", 2), IsOk());
  ASSERT_EVENTUALLY(suite.npud().Log(), HasSubstr("the state is not saved"));
}

TEST(Unknown, AChipWhoseCallsFailCostsOneChip) {
  Suite suite;
  suite.Start();
  suite.driver.Fail({.chip = 2});
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-2"));
  EXPECT_EQ(TextAt(suite.Chip("Ascend910-2"), "state"), "withheld");
  EXPECT_THAT(ChipNodes(suite.kubelet.Admit("train", 7).value()),
              AllOf(SizeIs(7), Not(Contains("davinci2"))));
}

TEST(Unknown, AHungDriverWithholdsFreeChipsAndSparesThoseInUse) {
  Suite suite;
  suite.Start("driver: {callTimeout: 2s}");
  ASSERT_THAT(suite.kubelet.Admit("train", 1, kAscend910, {"Ascend910-1"}), IsOk());
  const size_t admitted = suite.kubelet.history().size();

  suite.driver.Hang({.chip = 1});
  suite.driver.Hang({.chip = 2});
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-2"));
  ASSERT_EVENTUALLY(TextAt(suite.Chip("Ascend910-1"), "reason"), HasSubstr("driver"));
  EXPECT_EQ(suite.Metric(R"(npud_service_degraded{component="monitor"})"), 1);
  const pid_t monitor = suite.Pids().at("monitor");
  const int64_t threads = FieldOf(monitor, "status", "Threads");

  // The other chips carry on, for many polls.
  suite.driver.Raise(5, kSeparating, sim::Event::kLost);
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-2", "Ascend910-5"));
  EXPECT_THAT(suite.kubelet.Admit("other", 2), IsOk());
  const uint64_t calls = suite.driver.calls();
  ASSERT_EVENTUALLY(suite.driver.calls(), Gt(calls + 300));
  ASSERT_EVENTUALLY(FieldOf(monitor, "status", "Threads"), Le(threads + 2));

  suite.driver.Heal();
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-5"));
  EXPECT_THAT(HealthsOf(suite, "Ascend910-1", admitted), ElementsAre("Healthy"));
}

TEST(Unknown, AllocateMakesNoDriverCall) {
  Suite suite;
  suite.Start("driver: {callTimeout: 10m}");
  suite.driver.Hang({});
  EXPECT_THAT(suite.kubelet.Admit("train", 8), IsOk());
}

TEST(Unknown, AMonitorThatStaysAwayWithholdsFreeChipsAndNeverEmptiesTheNode) {
  Suite suite;
  suite.Start("allocation: {monitorGrace: 200ms}");
  ASSERT_THAT(suite.kubelet.Admit("train", 1, kAscend910, {"Ascend910-4"}), IsOk());
  suite.driver.Fail({.name = "init"});
  suite.Kill("monitor");
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(), ElementsAre("Ascend910-4"));
  EXPECT_THAT(suite.kubelet.Unhealthy(), SizeIs(7));

  suite.driver.Heal();
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(), SizeIs(8));
  EXPECT_THAT(HealthsOf(suite, "Ascend910-4"), ElementsAre("Healthy"));
}

TEST(Crashes, HoldingsAndActiveFaultsSurviveAndAFaultIsCountedOnce) {
  Suite suite;
  suite.Start();
  ASSERT_THAT(suite.kubelet.Admit("train", 2), IsOk());
  suite.driver.Raise(5, kIsolatingWhenRepeated);
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-5"));
  const size_t faulty = suite.kubelet.history().size() - 1;
  // Its answer waits for the disk, so the fault's count is saved too.
  ASSERT_EQ(suite.Cli({"isolate", "7"}).status, 0);

  for (const char* service : {"monitor", "plugin", "monitor"}) suite.Kill(service);
  suite.Crash();
  suite.Start();
  EXPECT_THAT(HealthsOf(suite, "Ascend910-5", faulty), ElementsAre("Unhealthy"));
  EXPECT_THAT(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-5", "Ascend910-7"));
  EXPECT_EQ(ToJson(At(suite.Chip("Ascend910-1"), "holders")), R"(["default/train/main"])");

  suite.driver.Clear(5, kIsolatingWhenRepeated);
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-7"));
  suite.driver.Raise(5, kIsolatingWhenRepeated);
  ASSERT_EVENTUALLY(TextAt(suite.Chip("Ascend910-5"), "level"), "ManuallySeparateNPU");
}

TEST(Crashes, ADamagedLedgerIsSetAsideAndRebuiltFromKubelet) {
  Suite suite;
  suite.Start();
  ASSERT_THAT(suite.kubelet.Admit("train", 1), IsOk());
  suite.Crash();
  suite.root.Write("var/lib/npud/ledger", "npud-state 1 0000");
  suite.Start();
  EXPECT_EQ(TextAt(suite.Chip("Ascend910-0"), "state"), "held");
  EXPECT_TRUE(Exists(suite.root / "var/lib/npud/ledger.damaged"));
}

TEST(Kubelet, FiftyRestartsAtRandomMomentsLeaveOneRegistrationAndNoGrowth) {
  Suite suite;
  suite.Start();
  const pid_t plugin = suite.Pids().at("plugin");
  const int64_t threads = FieldOf(plugin, "status", "Threads");
  const int64_t descriptors = Descriptors(plugin);

  for (int restart = 0; restart < 50; ++restart) {
    suite.kubelet.Stop();
    suite.kubelet.Start();
    Pass(RandomDuration(0ms, 8ms));  // some in mid-registration
  }
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(), SizeIs(8));
  ASSERT_EVENTUALLY(suite.kubelet.Admit("train", 1), IsOk());
  EXPECT_EQ(suite.Pids().at("plugin"), plugin);
  ASSERT_EVENTUALLY(FieldOf(plugin, "status", "Threads"), Le(threads + 1));
  ASSERT_EVENTUALLY(Descriptors(plugin), Le(descriptors + 1));
}

TEST(Kubelet, ADroppedStreamADeletedSocketAndSighupEachBringANewRegistration) {
  Suite suite;
  Instance& npud = suite.Start();
  const std::vector<Task> troubles = {
      [&] { suite.kubelet.DropStreams(); },
      [&] {
        RemoveAll(suite.root / "var/lib/kubelet/device-plugins/Ascend910.sock").IgnoreError();
      },
      [&] { npud.supervisor().Signal(SIGHUP); }};
  for (const Task& trouble : troubles) {
    const size_t lists = suite.kubelet.history().size();
    const int registrations = suite.kubelet.registrations();
    trouble();
    ASSERT_EVENTUALLY(suite.kubelet.history().size(), Gt(lists));
    ASSERT_EVENTUALLY(suite.kubelet.Healthy(), SizeIs(8));
    EXPECT_GT(suite.kubelet.registrations(), registrations);
  }
}

TEST(Kubelet, WithoutAStreamNpudIsNotReadyAndAFaultOfThatTimeIsNotLost) {
  Suite suite;
  Instance& npud = suite.Start();
  suite.kubelet.Stop();
  ASSERT_EVENTUALLY(npud.Http("/readyz").body, HasSubstr("huawei.com/Ascend910 is not offered"));
  suite.driver.Raise(3, kSeparating);
  ASSERT_EVENTUALLY(TextAt(suite.Chip("Ascend910-3"), "state"), "faulty");
  const size_t before = suite.kubelet.history().size();

  suite.kubelet.Start();
  ASSERT_EVENTUALLY(npud.Http("/readyz").status, 200);
  ASSERT_EVENTUALLY(HealthsOf(suite, "Ascend910-3", before), ElementsAre("Unhealthy"));
}

// Old kubelets send the socket's path as the authority, which some servers refuse.
TEST(Kubelet, MaySendASocketPathAsItsAuthority) {
  Suite suite;
  suite.Start();
  const Path socket = suite.root / "var/lib/kubelet/device-plugins/Ascend910.sock";
  const std::string answer =
      Check({"curl", "-si", "--http2-prior-knowledge", "--unix-socket", socket, "-H",
             "Host: " + socket.string(), "-H", "content-type: application/grpc", "-H",
             "te: trailers", "--data-binary", "@-",
             std::string("http://plugin") + v1beta1::DevicePlugin::kGetDevicePluginOptions.path},
            std::string(5, '\0'));
  EXPECT_THAT(answer, HasSubstr("grpc-status: 0"));
}

TEST(Kubelet, AWrongFolderIsNamedWithItsSetting) {
  Suite suite;
  Instance& npud = suite.Launch("kubelet: {root: /data/kubelet, devicePlugins: /data/plugins}");
  ASSERT_EVENTUALLY(npud.Http("/readyz").body,
                    ContainsRegex("/data/plugins.*kubelet.devicePlugins"));
  EXPECT_THAT(npud.Log(), ContainsRegex("error.*/data/kubelet/pod-resources; set kubelet.root"));
}

}  // namespace
}  // namespace npud::e2e
