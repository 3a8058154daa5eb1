// The duplicate detector, on a stand-in runtime.
#include <fmt/core.h>

#include <csignal>

#include "common/rpc/snapshots.h"
#include "e2e/bench/figures.h"
#include "e2e/duplicates/stand_in_containerd.h"
#include "e2e/harness/scenario.h"
#include "protos/findings.rpc.h"

namespace npud::e2e {
namespace {

// A node with that many ordinary containers.
struct BusyNode {
  explicit BusyNode(int containers) {
    for (int i = 0; i < containers; ++i) runtime.Run(fmt::format("{:064}", i), -1, "web");
    suite.Start("driver: {pollPeriod: 5s}");
    AwaitFindings(0);
  }

  void AwaitFindings(int count) const {
    EXPECT_TRUE(TestLoop().RunUntil(
        [&] { return findings.live() && findings.latest().findings_size() == count; }, kPatience));
  }

  Suite suite;
  StandInContainerd runtime{suite.root / "run/containerd/containerd.sock"};
  rpc::Subscription<api::Findings> findings{TestLoop(), suite.root / "run/npud/duplicates.sock",
                                            api::Duplicates::kWatch, [] {}};
};

TEST(Detector, StartEventToFinding) {
  BusyNode node(100);
  Samples samples;
  for (int trial = 0; trial < 100; ++trial) {
    Pause(5ms, 15ms);
    const Instant start = SteadyClock::now();
    node.runtime.Run("lab", trial % 8);
    node.AwaitFindings(1);
    samples.Add(SecondsSince(start));
    node.runtime.Exit("lab");
    node.AwaitFindings(0);
  }
  Report({"Container start event to finding"}, samples);
}

TEST(Detector, FirstScan) {
  for (const int containers : {100, 300, 1000}) {
    BusyNode node(containers);
    Samples samples;
    // The supervisor delays a service that keeps dying, so the clock starts at the subscription.
    for (int trial = 0; trial < 3; ++trial) {
      const size_t subscriptions = node.runtime.subscriptions();
      kill(node.suite.Pids().at("duplicates"), SIGKILL);
      TestLoop().RunUntil([&] { return node.runtime.subscriptions() > subscriptions; }, kPatience);
      const Instant start = SteadyClock::now();
      node.AwaitFindings(0);
      samples.Add(SecondsSince(start));
    }
    Report({fmt::format("First scan of {} containers", containers)}, samples);
    const int64_t dirty =
        FieldOf(node.suite.Pids().at("duplicates"), "smaps_rollup", "Private_Dirty");
    Report({fmt::format("Detector's private dirty memory, {} containers", containers)},
           static_cast<double>(dirty) / 1024, "MiB");
  }
}

}  // namespace
}  // namespace npud::e2e
