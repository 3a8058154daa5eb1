// The story that ./dev demo tells.
#include <fmt/core.h>

#include <algorithm>

#include "common/rpc/snapshots.h"
#include "e2e/demo/stage.h"
#include "e2e/harness/cluster.h"
#include "e2e/harness/wait.h"
#include "protos/kubelet/device_plugin.rpc.h"

namespace npud::e2e {
namespace {

constexpr int kChip = 5;
constexpr uint32_t kFault = 0x80E3A201;

void Step(const std::string& title) {
  static int number = 0;
  fmt::print("\n{}. {}\n", ++number, title);
}

// Times the news on a second copy of the stream that kubelet reads.
void AwaitAllocatable(Stage& stage, int count, const Task& cause) {
  const rpc::Subscription<v1beta1::DeviceList> stream(TestLoop(), stage.PluginSocket(),
                                                      v1beta1::DevicePlugin::kListAndWatch, [] {});
  Await("the device list", [&] { return stream.live(); });
  const Instant start = SteadyClock::now();
  cause();
  const auto listed = [&] {
    return std::ranges::count(stream.latest().devices(), "Healthy", &v1beta1::Device::health) ==
           count;
  };
  if (!TestLoop().RunUntil(listed, kPatience))
    throw std::runtime_error("the device list does not change");
  fmt::print("    kubelet was told after {:.2f} ms.\n", SecondsSince(start) * 1e3);
  Await("the node's status", [&] { return stage.Allocatable() == count; });
  fmt::print("    Allocatable: {} NPUs, after {:.0f} ms.\n", stage.Allocatable(),
             SecondsSince(start) * 1e3);
}

void Tell(bool keep) {
  const std::string missing = Cluster::Missing();
  Step(missing.empty()
           ? "Start a real one-node Kubernetes with 8 simulated Ascend 910B chips"
           : fmt::format("Use a stand-in for kubelet and 8 simulated chips, because {}", missing));
  const std::unique_ptr<Stage> stage = missing.empty() ? RealStage() : StandInStage();

  Step("Install npud");
  sim::Simulator& driver = stage->Install();
  Await("the chips", [&] { return stage->Allocatable() == 8; });
  fmt::print("    Allocatable: {} NPUs.\n", stage->Allocatable());

  Step("Run a pod that asks for two");
  stage->RunPodWithTwoChips();

  Step(fmt::format("Chip {} reports fault {:X}", kChip, kFault));
  AwaitAllocatable(*stage, 7, [&] { driver.Raise(kChip, kFault); });
  stage->ShowStatus();

  Step("The fault clears");
  AwaitAllocatable(*stage, 8, [&] { driver.Clear(kChip, kFault); });

  Step("Kill the monitor with SIGKILL");
  stage->KillMonitor();
  Await("the monitor", [&] { return stage->MonitorIsBack(); });
  stage->ShowStatus();

  Step(keep ? "Over to you" : "Clean up");
  if (keep) {
    stage->Keep();
  } else {
    stage->CleanUp();
  }
}

}  // namespace
}  // namespace npud::e2e

int main(int argc, char** argv) {
  const bool keep = argc == 2 && std::string_view(argv[1]) == "--keep";
  if (argc > 1 && !keep) {
    fmt::print(stderr, "usage: ./dev demo [--keep]\n");
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    npud::e2e::Tell(keep);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "The demo failed: {}\n", error.what());
    return 1;
  }
}
