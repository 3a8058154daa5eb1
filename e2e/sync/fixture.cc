#include "e2e/sync/fixture.h"

#include <fmt/core.h>

#include <fstream>

#include "e2e/harness/yaml_merge.h"
#include "protos/cluster.rpc.h"

namespace npud::e2e {

void Sync::SetUp() {
  SKIP_IF_MISSING(Cluster::Missing());
  if (cluster().NpudPod().empty()) cluster().Install();
  audit_start_ = std::filesystem::file_size(cluster().dir() / "audit.log");
}

void Sync::TearDown() {
  subscription_.reset();
  suite.reset();
  ClusterTest::TearDown();
  if (!IsSkipped()) cluster().Request("DELETE", std::string(kPods) + "?gracePeriodSeconds=0");
}

void Sync::Prepare(const std::string& hardware) {
  suite = std::make_unique<Suite>(hardware, &cluster());
  suite->root.Write("account/ca.crt", ReadFile(cluster().dir() / "pki/ca.crt").value());
  SetToken(NewToken());
  subscription_ = std::make_unique<rpc::Subscription<api::ClusterState>>(
      TestLoop(), suite->root / "run/npud/sync.sock", api::Sync::kWatch, [] {});
}

std::string Sync::Settings(const std::string& yaml) {
  return MergeYaml("kubernetes: {kubeconfig: '', apiHost: 127.0.0.1, serviceAccount: /account}",
                   yaml);
}

void Sync::Start(const std::string& yaml, bool await_api) {
  if (!suite) Prepare();
  suite->Start(Settings(yaml));
  if (await_api) Await("the ConfigMap", [this] { return UpdateTime() > 0; });
}

std::string Sync::NewToken() {
  return TextAt(
      cluster().Request("POST", "/api/v1/namespaces/kube-system/serviceaccounts/npud/token",
                        JsonObject{{"spec", JsonObject{}}}),
      "status", "token");
}

Json Sync::Create(Pod pod) {
  pod.node = suite->node_name();
  cluster().CreatePod(pod.Manifest());
  return cluster().GetPod(pod.name);
}

void Sync::SetStatus(const std::string& pod, const std::string& phase) {
  const JsonObject status{{"phase", phase}, {"startTime", "2026-01-01T00:00:00Z"}};
  cluster().Request("PATCH", fmt::format("{}/{}/status", kPods, pod),
                    JsonObject{{"status", status}});
}

void Sync::Delete(const std::string& pod) {
  cluster().Request("DELETE", fmt::format("{}/{}?gracePeriodSeconds=0", kPods, pod));
}

std::string Sync::MapPath() const {
  return fmt::format("{}/mindx-dl-deviceinfo-{}", kSystemMaps, suite->node_name());
}

Json Sync::Config() const {
  return ParseJson(TextAt(Map(), "data", "DeviceInfoCfg")).value_or(Json());
}

std::string Sync::Listed(const std::string& suffix) const {
  const Json list = At(Config(), "DeviceInfo", "DeviceList", kAscend910 + suffix);
  return list.is_string() ? TextAt(list) : "(no such key)";
}

void Sync::SetIsolated(const std::string& list) const {
  cluster().Request("PATCH", MapPath(),
                    JsonObject{{"data", JsonObject{{"ManuallySeparateNPU", list}}}});
}

Words Sync::NodeEvents() const {
  const Json events =
      cluster().Get("/api/v1/events?fieldSelector=involvedObject.name=" + suite->node_name());
  Words lines;
  for (const Json& event : ItemsAt(events, "items")) {
    if (At(event, "reportingComponent") != "device-plugin") continue;
    lines.push_back(fmt::format("{} {} {}", TextAt(event, "reason"),
                                IntAt(event, "series", "count").value_or(1),
                                TextAt(event, "message")));
  }
  return lines;
}

Words Sync::Requests() const {
  std::ifstream audit(cluster().dir() / "audit.log");
  audit.seekg(static_cast<std::streamoff>(audit_start_));
  Words requests;
  for (std::string line; std::getline(audit, line);) {
    if (line.find(R"("sourceIPs":["127.0.0.1"],"userAgent":"npud")") == std::string::npos) continue;
    const Json entry = ParseJson(line).value_or(Json());
    // A watch is logged both as it starts and as it ends.
    if ((At(entry, "verb") == "watch") == (At(entry, "stage") == "ResponseStarted")) {
      requests.push_back(TextAt(entry, "verb") + " " + TextAt(entry, "requestURI"));
    }
  }
  return requests;
}

absl::StatusOr<api::ClusterState> Sync::RefreshPods() {
  return subscription_->client().CallAndWait(api::Sync::kRefreshPods, {}, kPatience);
}

std::string Sync::PodSource() const {
  const std::string metrics = suite->npud().Http("/metrics").body;
  for (const char* source : {"pods-api", "api-server", "kubelet"}) {
    if (MetricIn(metrics, fmt::format("npud_pod_source{{source=\"{}\"}}", source)) == 1)
      return source;
  }
  return "";
}

}  // namespace npud::e2e
