// What kubelet waits for, timed at the stand-in's end of the real sockets.
#include <fmt/core.h>

#include <csignal>

#include "common/backoff.h"
#include "e2e/bench/figures.h"
#include "e2e/harness/scenario.h"

namespace npud::e2e {
namespace {

constexpr uint32_t kSeparatingFault = 0x80E3A201;
constexpr const char* kDefaultPolling = "driver: {pollPeriod: 5s}";

// From `cause` until kubelet has that many healthy devices.
double TimeUntilHealthy(Suite& suite, size_t count, const Task& cause) {
  const Instant start = SteadyClock::now();
  cause();
  EXPECT_TRUE(
      TestLoop().RunUntil([&] { return suite.kubelet.Healthy().size() == count; }, kPatience));
  return SecondsSince(start);
}

TEST(Reactions, FaultAndRecovery) {
  Suite suite;
  suite.Start(kDefaultPolling);
  Samples fault;
  Samples recovery;
  for (int trial = 0; trial < 300; ++trial) {
    PauseBetweenTrials();
    fault.Add(TimeUntilHealthy(suite, 7, [&] { suite.driver.Raise(trial % 8, kSeparatingFault); }));
    PauseBetweenTrials();
    recovery.Add(
        TimeUntilHealthy(suite, 8, [&] { suite.driver.Clear(trial % 8, kSeparatingFault); }));
  }
  Report("Fault event to Unhealthy at kubelet", fault);
  Report("Fault cleared to Healthy", recovery);
}

TEST(Reactions, StartsAndRestarts) {
  Suite suite;
  Samples start;
  Samples kubelet_back;
  Samples plugin_back;
  const auto await_silence = [&] {
    TestLoop().RunUntil([&] { return suite.kubelet.Healthy().empty(); }, kPatience);
  };
  suite.Configure(kDefaultPolling);
  for (int trial = 0; trial < 20; ++trial) {
    std::unique_ptr<Instance> npud;
    start.Add(TimeUntilHealthy(suite, 8, [&] { npud = suite.LaunchAnother(); }));

    suite.kubelet.Stop();
    TestLoop().RunUntil([] { return false; }, RandomDuration(100ms, 600ms));
    kubelet_back.Add(TimeUntilHealthy(suite, 8, [&] { suite.kubelet.Start(); }));

    const pid_t plugin = suite.Pids().at("plugin");
    plugin_back.Add(TimeUntilHealthy(suite, 8, [&] {
      kill(plugin, SIGKILL);
      await_silence();
    }));
    npud.reset();
    await_silence();
  }
  Report("Start to first true device list", start);
  Report("kubelet back to device list", kubelet_back);
  Report("Killed plugin to device list", plugin_back);
}

struct AdmissionTimes {
  void Admit(StandInKubelet& kubelet, const std::string& pod, int size,
             const std::string& resource = kAscend910) {
    kubelet.List(pod);
    const StandInKubelet::Ids available = kubelet.Unallocated(resource);
    const Instant asked = SteadyClock::now();
    const auto ids = kubelet.Prefer(available, size, {}, resource);
    prefer.Add(SecondsSince(asked));
    ASSERT_THAT(ids, IsOk());
    const Instant preferred = SteadyClock::now();
    const auto setup = kubelet.Allocate(*ids, resource);
    allocate.Add(SecondsSince(preferred));
    both.Add(SecondsSince(asked));
    ASSERT_THAT(setup, IsOk());
    kubelet.Record(pod, *ids, resource);
  }

  void Print(const std::string& mode) const {
    Report("Allocate, " + mode, allocate);
    Report("GetPreferredAllocation, " + mode, prefer);
    Report("Both calls, " + mode, both);
  }

  Samples prefer;
  Samples allocate;
  Samples both;
};

TEST(Allocation, WithoutVolcano) {
  for (const auto& [node, chips] : {std::pair("910b", 8), std::pair("a3", 16)}) {
    Suite suite(node);
    suite.Start(kDefaultPolling);
    AdmissionTimes times;
    for (int trial = 0; trial < 200; ++trial) {
      PauseBetweenTrials();
      times.Admit(suite.kubelet, "pod", 1 << (trial % 4));
      suite.kubelet.Remove("pod");
    }
    times.Print(fmt::format("plain, {} chips", chips));
  }
}

class UnderVolcano : public ClusterTest {
 protected:
  // The pods are objects of the real API server, and reach the plugin through the real sync
  // service.
  static void Run(Suite& suite, const std::string& mode, const std::function<Pod(int)>& make_pod) {
    AdmissionTimes times;
    for (int trial = 0; trial < 100; ++trial) {
      Pod pod = make_pod(trial);
      pod.name = fmt::format("{}-{}", suite.node_name(), trial);
      pod.node = suite.node_name();
      cluster().CreatePod(pod.Manifest());
      PauseBetweenTrials();
      times.Admit(suite.kubelet, pod.name, pod.chips);
      cluster().Request("DELETE",
                        "/api/v1/namespaces/default/pods/" + pod.name + "?gracePeriodSeconds=0");
      suite.kubelet.Remove(pod.name);
    }
    times.Print(mode);
  }
};

TEST_F(UnderVolcano, WholeChips) {
  Suite suite("910b", &cluster());
  suite.Start("{driver: {pollPeriod: 5s}, allocation: {volcano: true}}");
  Run(suite, "Volcano, 8 chips", [](int trial) {
    return Pod{.chips = 2,
               .annotations = {{kAscend910, fmt::format("Ascend910-{},Ascend910-{}", trial % 8,
                                                        (trial + 3) % 8)}}};
  });
}

TEST_F(UnderVolcano, SixteenChipsInAHundredSharesEach) {
  Suite suite("910b-16", &cluster());
  suite.Start(
      "{driver: {pollPeriod: 5s}, allocation: {volcano: true, shareCount: 100, softShareDirectory: "
      "/var/share}}");
  Run(suite, "Volcano, 1,600 soft shares", [](int trial) {
    return Pod{.chips = 25,
               .annotations = {{kAscend910, fmt::format("Ascend910-{}", trial % 16)},
                               {"huawei.com/scheduler.softShareDev.aicoreQuota", "25"},
                               {"huawei.com/scheduler.softShareDev.hbmQuota", "8192"}}};
  });
}

}  // namespace
}  // namespace npud::e2e
