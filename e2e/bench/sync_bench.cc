// What the scheduler waits for, and what an idle node costs the real API server.
#include <algorithm>

#include "common/backoff.h"
#include "common/kube/cluster.h"
#include "common/text.h"
#include "e2e/bench/figures.h"
#include "e2e/harness/scenario.h"
#include "e2e/sync/node_network.h"

namespace npud::e2e {
namespace {

constexpr const char* kDefaultPolling = "driver: {pollPeriod: 5s}";

void Pass(Duration time) {
  TestLoop().RunUntil([] { return false; }, time);
}

class Publishing : public ClusterTest {};

// Until a watcher such as Volcano's has heard of it.
TEST_F(Publishing, FaultToConfigMap) {
  Suite suite("910b-16", &cluster());
  suite.Start(kDefaultPolling);
  const NodeNetwork network(cluster());
  const auto api =
      kube::Cluster::Connect(TestLoop(), kube::FromKubeconfig(cluster().kubeconfig()).value(), {});
  const auto map = api.value()->Watch(
      {.scope = {kube::kConfigMap, "kube-system", "mindx-dl-deviceinfo-" + suite.node_name()}},
      [] {});
  const auto unhealthy = [&] {
    const Json config = ParseJson(TextAt(*map->Get(), "data", "DeviceInfoCfg")).value();
    return SplitList(TextAt(config, "DeviceInfo", "DeviceList", "huawei.com/Ascend910-Unhealthy"));
  };
  Await("the ConfigMap", [&] { return map->Get() != nullptr; });
  Samples samples;
  for (const int chip : suite.driver.chips()) {
    Pass(RandomDuration(1100ms, 1500ms));  // Sustained, the ConfigMap takes one write a second.
    const Instant start = SteadyClock::now();
    suite.driver.Raise(chip, 0x80E3A201);
    ASSERT_TRUE(
        TestLoop().RunUntil([&] { return unhealthy().size() > samples.size(); }, kPatience));
    samples.Add(SecondsSince(start));
  }
  Report("Fault event to ConfigMap", samples);
}

// The heartbeat comes every 5 minutes and a watch is renewed every 10 to 20, so a short window may
// see none of them. NPUD_IDLE_MINUTES sets a longer one.
TEST_F(Publishing, IdleRequests) {
  const int minutes = ParseInteger<int>(Variable("NPUD_IDLE_MINUTES")).value_or(1);
  Suite suite("910b", &cluster());
  suite.Start(kDefaultPolling);
  cluster().CreatePod(Pod{.name = "idle", .chips = 1, .node = suite.node_name()}.Manifest());
  ASSERT_THAT(suite.kubelet.Admit("idle", 1), IsOk());
  cluster().Request("PATCH", "/api/v1/namespaces/default/pods/idle/status",
                    ParseJson(R"({"status": {"startTime": "2026-01-01T00:00:00Z"}})").value());
  Pass(10s);
  const auto api_requests = [] {
    const std::string audit = ReadFile(cluster().dir() / "audit.log", size_t{1} << 30U).value();
    return std::ranges::count_if(SplitList(audit, '\n'), [](const std::string& line) {
      return line.find(R"("userAgent":"npud")") != std::string::npos &&
             line.find(R"("stage":"ResponseComplete")") != std::string::npos;
    });
  };
  const auto before = api_requests() + suite.kubelet.lists();
  Pass(std::chrono::minutes(minutes));
  Report("Idle requests to API server and kubelet, over " + std::to_string(minutes) + " min",
         static_cast<double>(api_requests() + suite.kubelet.lists() - before) / minutes,
         "a minute");
}

}  // namespace
}  // namespace npud::e2e
