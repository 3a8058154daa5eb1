// From SIGKILL until a service is ready again; for the plugin, until kubelet has its list.
#include <csignal>

#include "common/rpc/client.h"
#include "e2e/bench/contender.h"
#include "e2e/harness/scenario.h"
#include "protos/service.rpc.h"

namespace npud::e2e {
namespace {

using Restart = ClusterTest;

TEST_F(Restart, OfEachService) {
  Contender npud({}, /*upstream=*/false);
  Suite& suite = npud.suite;
  for (const std::string service : {"monitor", "plugin", "sync", "topology", "duplicates"}) {
    rpc::Client client(TestLoop(), suite.root / "run/npud" / (service + ".sock"));
    const auto report = [&] { return client.CallAndWait(api::Process::kGetReport, {}, kPatience); };
    Samples back;
    for (int trial = 0; trial < 9; ++trial) {
      // Afresh, since a service that keeps dying is restarted ever more slowly.
      const Instance& running = npud.Start();
      ASSERT_EVENTUALLY(running.Http("/readyz").status, 200);
      const pid_t victim = suite.Pids().at(service);
      Pause(100ms, 200ms);
      back.Time([&] {
        kill(victim, SIGKILL);
        while (IsAlive(victim)) Pass(1ms);
        const Instant deadline = SteadyClock::now() + kPatience;
        for (auto now = report(); !now.ok() || !now->not_ready().empty(); now = report()) {
          ASSERT_LT(SteadyClock::now(), deadline);
          Pass(1ms);
        }
      });
      npud.Stop();
    }
    Report({"Killed " + service + " to ready again"}, back);
  }
}

}  // namespace
}  // namespace npud::e2e
