// What the scheduler waits for, and what an idle node costs the real API server and kubelet.
#include <algorithm>

#include "common/base/text.h"
#include "common/kube/informer.h"
#include "common/kube/kubeconfig.h"
#include "e2e/bench/contender.h"
#include "e2e/harness/scenario.h"
#include "e2e/sync/node_network.h"

namespace npud::e2e {
namespace {

class Publishing : public ClusterTest {
 protected:
  static double Requests(const Contender& contender) {
    const std::string mark = contender.is_upstream()
                                 ? R"("username":"system:serviceaccount:default:upstream")"
                                 : R"("userAgent":"npud")";
    const std::string audit = ReadFile(cluster().dir() / "audit.log", size_t{1} << 30U).value();
    const auto to_api = std::ranges::count_if(SplitList(audit, '\n'), [&](const std::string& line) {
      return line.find(mark) != std::string::npos &&
             line.find(R"("stage":"ResponseComplete")") != std::string::npos;
    });
    return static_cast<double>(to_api + contender.suite.kubelet.lists()) +
           (contender.is_upstream() ? PodDownloads() : 0);
  }

  // Upstream asks the real kubelet for these. npud, by default, does not.
  static double PodDownloads() {
    double downloads = 0;
    const std::string metrics =
        cluster().Kubectl({"get", "--raw", "/api/v1/nodes/one-node/proxy/metrics"});
    for (const std::string& line : SplitList(metrics, '\n')) {
      if (line.starts_with("kubelet_http_requests_total") &&
          line.find(R"(path="pods")") != std::string::npos) {
        downloads += std::stod(line.substr(line.rfind(' ')));
      }
    }
    return downloads;
  }
};

// Until a watcher such as Volcano's has heard of it.
TEST_F(Publishing, FaultToConfigMap) {
  for (Contender& contender : Contender::All({.node = "910b-16"})) {
    Suite& suite = contender.suite;
    contender.Start();
    const NodeNetwork network(cluster());
    auto api =
        kube::Client::Connect(TestLoop(), kube::FromKubeconfig(cluster().kubeconfig()).value(), {});
    const kube::Informer map(
        api.value(),
        {.selector = {kube::kConfigMap, "kube-system", "mindx-dl-deviceinfo-" + suite.node_name()}},
        [] {});
    const auto unhealthy = [&] {
      const Json config = ParseJson(TextAt(map.Get(), "data", "DeviceInfoCfg")).value();
      return SplitList(
          TextAt(config, "DeviceInfo", "DeviceList", "huawei.com/Ascend910-Unhealthy"));
    };
    Await("the ConfigMap", [&] { return !map.Get().is_null(); });
    Samples samples;
    for (const int chip : suite.driver.chips()) {
      Pause(1s, 2s);  // Sustained, the ConfigMap takes one write a second.
      samples.Time([&] {
        suite.driver.Raise(chip, kSeparating);
        ASSERT_TRUE(
            TestLoop().RunUntil([&] { return unhealthy().size() > samples.size(); }, kPatience));
      });
    }
    contender.Stop();
    Report(contender.Named("fault event to ConfigMap"), samples);
  }
}

// npud's heartbeat comes every 5 minutes and a watch is renewed every 10 to 20, so a short window
// may see none of them. NPUD_IDLE_MINUTES sets a longer one.
TEST_F(Publishing, IdleRequests) {
  const int minutes = ParseInteger<int>(Variable("NPUD_IDLE_MINUTES")).value_or(1);
  std::list<Contender> contenders = Contender::All();
  for (Contender& contender : contenders) {
    const std::string& name = contender.suite.node_name();
    contender.Start();
    cluster().CreatePod(Pod{.name = name, .chips = 1, .node = name}.Manifest());
    contender.suite.kubelet.List(name);
    ASSERT_THAT(contender.suite.kubelet.Allocate({"Ascend910-0"}), IsOk());
    contender.suite.kubelet.Record(name, {"Ascend910-0"});
    cluster().Request("PATCH", "/api/v1/namespaces/default/pods/" + name + "/status",
                      ParseJson(R"({"status": {"startTime": "2026-01-01T00:00:00Z"}})").value());
  }
  Pass(10s);
  std::map<const Contender*, double> before;
  for (const Contender& contender : contenders) before[&contender] = Requests(contender);
  Pass(std::chrono::minutes(minutes));
  for (const Contender& contender : contenders) {
    Report(contender.Named("idle requests to API server and kubelet"),
           (Requests(contender) - before[&contender]) / minutes, "a minute");
  }
}

}  // namespace
}  // namespace npud::e2e
