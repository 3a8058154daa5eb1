// What kubelet and the operator wait for, on nodes of several shapes. Reactions are timed at the
// stand-in kubelet's end of the real sockets.
#include <fmt/core.h>

#include "e2e/bench/contender.h"
#include "e2e/harness/scenario.h"

namespace npud::e2e {
namespace {

class Node : public ClusterTest, public testing::WithParamInterface<Shape> {
 protected:
  // Upstream takes seconds for each trial, so only the base shape gets many.
  static int Trials(const Contender& contender, int for_npud, int for_upstream) {
    return contender.Trials(for_npud, GetParam().name == "Base" ? for_upstream : 3);
  }

  // From `cause` until kubelet has that many healthy chips.
  static void TimeUntilHealthy(const Contender& contender, size_t count, Samples& samples,
                               const Task& cause) {
    samples.Time([&] {
      cause();
      EXPECT_TRUE(
          TestLoop().RunUntil([&] { return contender.HealthyChips() == count; }, kPatience));
    });
  }

  static void TimeStarts(Contender& contender, size_t chips) {
    Suite& suite = contender.suite;
    suite.driver.Raise(3, kSeparating);  // a list is true once it shows this
    Samples start;
    Samples kubelet_back;
    for (int trial = 0; trial < Trials(contender, 15, 7); ++trial) {
      TimeUntilHealthy(contender, chips - 1, start, [&] { contender.Launch(); });
      suite.kubelet.Stop();
      Pause(100ms, contender.is_upstream() ? 5s : 300ms);
      TimeUntilHealthy(contender, chips - 1, kubelet_back, [&] { suite.kubelet.Start(); });
      contender.Stop();
    }
    suite.driver.Clear(3, kSeparating);
    Report(contender.Named("start to first true device list"), start);
    Report(contender.Named("kubelet back to device list"), kubelet_back);
  }

  static void TimeFaults(Contender& contender, size_t chips) {
    sim::Simulator& driver = contender.suite.driver;
    // Upstream's timer ticks once a second.
    const Duration longest_pause = contender.is_upstream() ? 1s : 30ms;
    Samples fault;
    Samples recovery;
    for (int trial = 0; trial < Trials(contender, 200, 31); ++trial) {
      Pause(10ms, longest_pause);
      TimeUntilHealthy(contender, chips - 1, fault, [&] { driver.Raise(trial % 8, kSeparating); });
      Pause(10ms, longest_pause);
      TimeUntilHealthy(contender, chips, recovery, [&] { driver.Clear(trial % 8, kSeparating); });
    }
    Report(contender.Named("fault event to Unhealthy at kubelet"), fault);
    Report(contender.Named("fault cleared to Healthy"), recovery);
  }

  static Pod PodFor(int trial) {
    const Shape& shape = GetParam();
    if (!shape.volcano) return {.chips = 1 << (trial % 3)};
    Pod pod{.chips = 1,
            .annotations = {{kAscend910, fmt::format("Ascend910-{}", trial % 8)},
                            {"predicate-time", std::to_string(trial)}}};
    if (shape.shares > 1) {
      pod.chips = 25;
      pod.annotations["huawei.com/scheduler.softShareDev.aicoreQuota"] = "25";
      pod.annotations["huawei.com/scheduler.softShareDev.hbmQuota"] = "8192";
      pod.annotations["huawei.com/scheduler.softShareDev.policy"] = "fixed-share";
    }
    return pod;
  }

  // The pods are objects of the real API server.
  static void TimeAllocations(Contender& contender) {
    StandInKubelet& kubelet = contender.suite.kubelet;
    Samples allocate;
    Samples both;
    for (int trial = 0; trial < contender.Trials(60, 15); ++trial) {
      Pod pod = PodFor(trial);
      pod.node = contender.suite.node_name();
      pod.name = fmt::format("{}-{}", pod.node, trial);
      cluster().CreatePod(pod.Manifest());
      Pause(20ms, 40ms);
      // Or upstream would wait for its own limit on API requests.
      if (contender.is_upstream()) Pause(500ms, 700ms);
      kubelet.List(pod.name);
      StandInKubelet::Ids ids = kubelet.Unallocated();
      both.Time([&] {
        if (!contender.is_upstream()) ids = kubelet.Prefer(ids, pod.chips).value();
        ids.resize(pod.chips);
        allocate.Time([&] { EXPECT_THAT(kubelet.Allocate(ids), IsOk()); });
      });
      cluster().Request("DELETE",
                        "/api/v1/namespaces/default/pods/" + pod.name + "?gracePeriodSeconds=0");
      kubelet.Remove(pod.name);
    }
    Report(contender.Named("Allocate"), allocate);
    Report(contender.Named("all of kubelet's calls for a container"), both);
  }

  // The floor under the other figures: the two processes' wake-ups and gRPC's own work.
  static void TimeEmptyCalls(Contender& npud) {
    Samples from_idle;
    Samples straight_after;
    for (int trial = 0; trial < 60; ++trial) {
      Pause(20ms, 40ms);
      for (Samples* samples : {&from_idle, &straight_after}) {
        samples->Time([&] { EXPECT_THAT(npud.suite.kubelet.AskOptions(), IsOk()); });
      }
    }
    Report(npud.Named("an empty call, from idle"), from_idle);
    Report(npud.Named("an empty call, straight after another"), straight_after);
  }

  static void TimeCommands(const Contender& npud, const Instance& running) {
    Samples scrape;
    std::map<std::string, Samples> commands;
    for (int trial = 0; trial < 15; ++trial) {
      const Words timed = {"-o", "/dev/null", "-w", "%{time_total} %{http_code}"};
      scrape.Add(std::stod(running.Http("/metrics", timed).body));
      for (const Words& words : std::vector<Words>{{"status"},
                                                   {"isolate", "1"},
                                                   {"explain", "1"},
                                                   {"release", "1"},
                                                   {"doctor"},
                                                   {"check-config", npud.suite.settings_file()},
                                                   {"restart", "topology"}}) {
        // 1 is a finding, such as the scratch node's lack of a runtime.
        commands[words[0]].Time([&] { EXPECT_LE(npud.suite.Cli(words).status, 1); });
      }
    }
    Report(npud.Named("/metrics"), scrape);
    for (const auto& [name, samples] : commands) Report(npud.Named("npud " + name), samples);
  }
};

TEST_P(Node, Times) {
  for (Contender& contender : Contender::All(GetParam())) {
    const size_t chips = contender.suite.driver.chips().size();
    TimeStarts(contender, chips);
    const Instance& running = contender.Start();
    Await("every chip", [&] { return contender.HealthyChips() == chips; });
    TimeFaults(contender, chips);
    TimeAllocations(contender);
    Report(contender.Named("private dirty memory after that"),
           DirtyMebibytes(contender.Processes()), "MiB");
    Report(contender.Named("threads"), Threads(contender.Processes()), "");
    if (!contender.is_upstream()) {
      if (GetParam().name == "Base") TimeEmptyCalls(contender);
      TimeCommands(contender, running);
    }
    contender.Stop();
  }
}

INSTANTIATE_TEST_SUITE_P(
    Shape, Node,
    testing::Values(Shape{}, Shape{.name = "Volcano", .volcano = true},
                    Shape{.name = "SlowDriver", .driver_delay = 5ms},
                    Shape{.name = "Shares", .node = "910b-16", .volcano = true, .shares = 100},
                    Shape{.name = "ManyPods", .volcano = true, .pods = 1000},
                    Shape{.name = "ManyCpus", .cpus = 192}),
    [](const auto& shape) { return shape.param.name; });

}  // namespace
}  // namespace npud::e2e
