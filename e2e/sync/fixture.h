// A suite in a scratch folder that talks to the real API server as the chart's service account.
#pragma once

#include "common/rpc/snapshots.h"
#include "e2e/harness/scenario.h"
#include "protos/cluster.pb.h"

namespace npud::e2e {

inline constexpr const char* kSystemMaps = "/api/v1/namespaces/kube-system/configmaps";
inline constexpr const char* kJobMaps = "/api/v1/namespaces/default/configmaps";
inline constexpr const char* kPods = "/api/v1/namespaces/default/pods";

class Sync : public ClusterTest {
 protected:
  void SetUp() override;
  void TearDown() override;

  // Makes the node and its credentials, and starts nothing.
  void Prepare(const std::string& hardware = "910b");
  // `yaml`, and the settings that make the suite use its credentials.
  static std::string Settings(const std::string& yaml);
  // Returns once the device-info ConfigMap exists, unless `await_api` is false.
  void Start(const std::string& yaml = "", bool await_api = true);

  static std::string NewToken();
  void SetToken(const std::string& token) { suite->root.Write("account/token", token + "\n"); }
  // Binds it to the suite's node.
  Json Create(Pod pod);
  // As kubelet does once it has admitted the pod.
  static void SetStatus(const std::string& pod, const std::string& phase);
  static void Delete(const std::string& pod);

  std::string MapPath() const;
  Json Map() const { return cluster().Get(MapPath()); }
  Json Config() const;
  // Such as Listed("-Unhealthy").
  std::string Listed(const std::string& suffix) const;
  int64_t UpdateTime() const { return IntAt(Config(), "DeviceInfo", "UpdateTime").value_or(0); }
  std::string Isolated() const { return TextAt(Map(), "data", "ManuallySeparateNPU"); }
  void SetIsolated(const std::string& list) const;
  Json Node() const { return cluster().Get("/api/v1/nodes/" + suite->node_name()); }
  // "REASON COUNT MESSAGE" of each Event about the node.
  Words NodeEvents() const;
  // The suite's requests since the test began, as "VERB URI".
  Words Requests() const;

  // What sync tells the other services.
  const api::ClusterState& Snapshot() const { return subscription_->latest(); }
  absl::StatusOr<api::ClusterState> RefreshPods();
  std::string PodSource() const;

  std::unique_ptr<Suite> suite;

 private:
  std::unique_ptr<rpc::Subscription<api::ClusterState>> subscription_;
  size_t audit_start_ = 0;
};

}  // namespace npud::e2e
