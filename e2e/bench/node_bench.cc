// What kubelet waits for, timed at the stand-in's end of the real sockets.
#include <fmt/core.h>

#include <csignal>

#include "common/backoff.h"
#include "e2e/bench/contender.h"
#include "e2e/harness/scenario.h"

namespace npud::e2e {
namespace {

constexpr uint32_t kSeparatingFault = 0x80E3A201;

void Pause(Duration shortest, Duration longest) {
  TestLoop().RunUntil([] { return false; }, RandomDuration(shortest, longest));
}

// From `cause` until kubelet has that many healthy devices.
double TimeUntilHealthy(const Suite& suite, size_t count, const Task& cause) {
  const Instant start = SteadyClock::now();
  cause();
  EXPECT_TRUE(
      TestLoop().RunUntil([&] { return suite.kubelet.Healthy().size() == count; }, kPatience));
  return SecondsSince(start);
}

using Reactions = ClusterTest;

TEST_F(Reactions, FaultAndRecovery) {
  for (Contender& contender : Contender::All()) {
    Suite& suite = contender.suite;
    contender.Start();
    // Upstream's timer ticks once a second.
    const Duration longest_pause = contender.is_upstream() ? 1s : 30ms;
    Samples fault;
    Samples recovery;
    for (int trial = 0; trial < contender.Trials(200, 11); ++trial) {
      Pause(10ms, longest_pause);
      fault.Add(
          TimeUntilHealthy(suite, 7, [&] { suite.driver.Raise(trial % 8, kSeparatingFault); }));
      Pause(10ms, longest_pause);
      recovery.Add(
          TimeUntilHealthy(suite, 8, [&] { suite.driver.Clear(trial % 8, kSeparatingFault); }));
    }
    contender.Stop();
    contender.Report("Fault event to Unhealthy at kubelet", fault);
    contender.Report("Fault cleared to Healthy", recovery);
  }
}

TEST_F(Reactions, StartsAndRestarts) {
  for (Contender& contender : Contender::All()) {
    Suite& suite = contender.suite;
    suite.driver.Raise(3, kSeparatingFault);  // a list is true once it shows this
    Samples start;
    Samples kubelet_back;
    Samples plugin_back;
    for (int trial = 0; trial < contender.Trials(15, 3); ++trial) {
      start.Add(TimeUntilHealthy(suite, 7, [&] { contender.Launch(); }));
      suite.kubelet.Stop();
      Pause(100ms, contender.is_upstream() ? 5s : 500ms);
      kubelet_back.Add(TimeUntilHealthy(suite, 7, [&] { suite.kubelet.Start(); }));
      if (!contender.is_upstream()) {
        const pid_t plugin = suite.Pids().at("plugin");
        plugin_back.Add(TimeUntilHealthy(
            suite, 7, [&] { TimeUntilHealthy(suite, 0, [&] { kill(plugin, SIGKILL); }); }));
      }
      contender.Stop();
    }
    contender.Report("Start to first true device list", start);
    contender.Report("kubelet back to device list", kubelet_back);
    if (!contender.is_upstream()) Report("Killed plugin to device list", plugin_back);
  }
}

class Allocation : public ClusterTest {
 protected:
  // The pods are objects of the real API server.
  static void Measure(Contender& contender, const std::string& mode,
                      const std::function<Pod(int)>& make_pod) {
    StandInKubelet& kubelet = contender.suite.kubelet;
    contender.Start();
    Samples prefer;
    Samples allocate;
    Samples both;
    for (int trial = 0; trial < contender.Trials(60, 15); ++trial) {
      Pod pod = make_pod(trial);
      pod.node = contender.suite.node_name();
      pod.name = fmt::format("{}-{}", pod.node, trial);
      cluster().CreatePod(pod.Manifest());
      Pause(20ms, 40ms);
      // Or upstream would wait for its own limit on API requests.
      if (contender.is_upstream()) Pause(500ms, 700ms);
      kubelet.List(pod.name);
      StandInKubelet::Ids ids = kubelet.Unallocated();

      const Instant asked = SteadyClock::now();
      if (!contender.is_upstream()) ids = kubelet.Prefer(ids, pod.chips).value();
      ids.resize(pod.chips);
      prefer.Add(SecondsSince(asked));
      const Instant preferred = SteadyClock::now();
      const auto setup = kubelet.Allocate(ids);
      allocate.Add(SecondsSince(preferred));
      both.Add(SecondsSince(asked));
      ASSERT_THAT(setup, IsOk());

      cluster().Request("DELETE",
                        "/api/v1/namespaces/default/pods/" + pod.name + "?gracePeriodSeconds=0");
      kubelet.Remove(pod.name);
    }
    contender.Stop();
    contender.Report("Allocate, " + mode, allocate);
    if (!contender.is_upstream()) Report("GetPreferredAllocation, " + mode, prefer);
    contender.Report("All calls of a container, " + mode, both);
  }
};

// The floor under the other figures: the two processes' wake-ups and gRPC's own work.
TEST_F(Allocation, AnEmptyCall) {
  Contender npud("910b", "");
  npud.Start();
  Samples from_idle;
  Samples straight_after;
  for (int trial = 0; trial < 60; ++trial) {
    Pause(20ms, 40ms);
    for (Samples* samples : {&from_idle, &straight_after}) {
      const Instant start = SteadyClock::now();
      ASSERT_THAT(npud.suite.kubelet.AskOptions(), IsOk());
      samples->Add(SecondsSince(start));
    }
  }
  Report("An empty call, from idle", from_idle);
  Report("An empty call, straight after another", straight_after);
}

TEST_F(Allocation, Plain) {
  for (const char* node : {"910b", "a3"}) {
    for (Contender& contender : Contender::All(node)) {
      Measure(contender, fmt::format("plain, {}", node),
              [](int trial) { return Pod{.chips = 1 << (trial % 3)}; });
    }
  }
}

TEST_F(Allocation, UnderVolcano) {
  for (Contender& contender : Contender::All("910b", /*volcano=*/true)) {
    Measure(contender, "Volcano", [](int trial) {
      return Pod{.chips = 2,
                 .annotations = {{kAscend910, fmt::format("Ascend910-{},Ascend910-{}", trial % 8,
                                                          (trial + 3) % 8)},
                                 {"predicate-time", std::to_string(trial)}}};
    });
  }
}

TEST_F(Allocation, SixteenChipsInAHundredSharesEach) {
  Contender npud("910b-16", "volcano: true, shareCount: 100, softShareDirectory: /var/share");
  Measure(npud, "1,600 soft shares", [](int trial) {
    return Pod{.chips = 25,
               .annotations = {{kAscend910, fmt::format("Ascend910-{}", trial % 16)},
                               {"huawei.com/scheduler.softShareDev.aicoreQuota", "25"},
                               {"huawei.com/scheduler.softShareDev.hbmQuota", "8192"}}};
  });
}

}  // namespace
}  // namespace npud::e2e
