// A real Prometheus scrapes the installed chart, and runs its rules and dashboard.
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "common/base/text.h"
#include "e2e/harness/scenario.h"

namespace npud::e2e {
namespace {

using namespace testing;

constexpr const char* kPrometheusSettings = R"(
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [$CHART/monitoring/rules.yaml]
scrape_configs:
  - {job_name: npud, static_configs: [{targets: ["$TARGET"], labels: {node: one-node}}]}
)";

class Monitoring : public ClusterTest {
 protected:
  static JsonArray Query(const std::string& expression) {
    const Words curl = {"curl", "-s", "--data-urlencode", "query=" + expression,
                        "http://127.0.0.1:9090/api/v1/query"};
    return ItemsAt(ParseJson(e2e::Run(cluster().InNetwork() + curl).output).value_or(Json()),
                   "data", "result");
  }
};

TEST_F(Monitoring, AFaultFiresItsAlertAndEveryDashboardQueryHasData) {
  SKIP_IF_MISSING(MissingProgram({"prometheus", "promtool"}));
  sim::Simulator driver = cluster().Install();
  // Debian builds Prometheus without Kubernetes discovery, so the test reads the annotations for
  // it.
  const Json pod = cluster().Get("/api/v1/namespaces/kube-system/pods/" + cluster().NpudPod());
  ASSERT_EQ(TextAt(pod, "metadata", "annotations", "prometheus.io/scrape"), "true");
  const std::string address = TextAt(pod, "status", "podIP") + ":" +
                              TextAt(pod, "metadata", "annotations", "prometheus.io/port");
  const Path settings = cluster().dir() / "prometheus.yaml";
  ASSERT_THAT(ReplaceFile(settings, absl::StrReplaceAll(kPrometheusSettings,
                                                        {{"$CHART", ChartFolder().string()},
                                                         {"$TARGET", address}})),
              IsOk());
  const Process prometheus(
      cluster().InNetwork() + Words{"prometheus", "--config.file", settings, "--storage.tsdb.path",
                                    cluster().dir() / "tsdb",
                                    "--web.listen-address=127.0.0.1:9090"},
      "/dev/stderr");
  cluster().StartPod({.name = "train", .chips = 1});
  ASSERT_EVENTUALLY(Query(R"(npud_chip_holder_info{holder_pod="train", node="one-node"})"),
                    SizeIs(1));
  EXPECT_THAT(Query("ALERTS{alertstate='firing'}"), IsEmpty());

  driver.Raise(0, kSeparating);
  ASSERT_EVENTUALLY(Query("ALERTS{alertname='NpudChipFaulty', alertstate='firing', chip='0'}"),
                    SizeIs(1));
  ASSERT_EVENTUALLY(
      Query("ALERTS{alertname='NpudJobOnFaultyChip', alertstate='firing', holder_pod='train'}"),
      SizeIs(1));

  const Json dashboard =
      ParseJson(ReadFile(ChartFolder() / "monitoring/dashboard.json").value()).value();
  ASSERT_THAT(ItemsAt(dashboard, "panels"), Not(IsEmpty()));
  for (const Json& panel : ItemsAt(dashboard, "panels")) {
    for (const Json& target : ItemsAt(panel, "targets")) {
      SCOPED_TRACE(TextAt(target, "expr"));
      ASSERT_EVENTUALLY(Query(absl::StrReplaceAll(TextAt(target, "expr"), {{"$node", ".*"}})),
                        Not(IsEmpty()));
    }
  }

  const std::string metrics = cluster().NpudHttp("/metrics");
  EXPECT_THAT(e2e::Run({"promtool", "check", "metrics"}, metrics), FieldsAre(0, ""));
  const std::string manual = ReadFile("docs/metrics.md").value();
  for (const std::string& line : SplitList(metrics, '\n')) {
    if (line.starts_with("# TYPE "))
      EXPECT_TRUE(Value(manual, HasSubstr("`" + SplitList(line, ' ')[2] + "`"))) << line;
  }
}

TEST_F(Monitoring, OfTwoReleasesOnOneNodeTheLoserSaysWhy) {
  cluster().Install();
  const std::string winner = cluster().NpudPod();
  cluster().Helm("", "second");
  const Words logs = {"kubectl", "-n", "kube-system", "logs", "ds/second-npud"};
  ASSERT_EVENTUALLY(e2e::Run(cluster().OnNode() + logs).output,
                    HasSubstr("another npud (pod kube-system/" + winner + ") serves this node"));
  EXPECT_EQ(cluster().NpudHttp("/readyz"), "ok");
  ASSERT_EVENTUALLY(cluster().Allocatable(), 8);
  Check(cluster().OnNode() + Words{"helm", "uninstall", "second", "-n", "kube-system", "--wait"});
}

}  // namespace
}  // namespace npud::e2e
