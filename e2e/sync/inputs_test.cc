// What sync reads: pods from each source, and the ConfigMaps of the operator and of jobs.
#include <fmt/core.h>

#include "e2e/sync/fixture.h"
#include "protos/kubelet/pods_api.rpc.h"

namespace npud::e2e {
namespace {

using testing::Eq;
using testing::HasSubstr;
using testing::IsFalse;
using testing::IsTrue;
using testing::Not;

class Inputs : public Sync {
 protected:
  using Event = v1alpha1::WatchPodsEvent;

  // The pod as the API server encodes it. Its envelope has the pod in the same field as an event.
  Event Encoded(const std::string& pod, Event::Type type) {
    const Path pki = cluster().dir() / "pki";
    Check(cluster().InNetwork() + Words{"curl", "-fs", "-o", suite->root / "pod", "--cacert",
                                        pki / "ca.crt", "--cert", pki / "admin.crt", "--key",
                                        pki / "admin.key", "-H",
                                        "Accept: application/vnd.kubernetes.protobuf",
                                        fmt::format("https://127.0.0.1{}/{}", kPods, pod)});
    Event envelope;
    EXPECT_TRUE(envelope.ParseFromString(ReadFile(suite->root / "pod")->substr(sizeof "k8s")));
    Event event;
    event.set_type(type);
    event.set_pod(envelope.pod());
    return event;
  }

  static Event Synced() {
    Event event;
    event.set_type(Event::INITIAL_SYNC_COMPLETE);
    return event;
  }

  static void Put(const std::string& maps, const std::string& name, const JsonObject& data) {
    const Json map = JsonObject{{"metadata", JsonObject{{"name", name}}}, {"data", data}};
    if (TextAt(cluster().Request("POST", maps, map), "kind") == "ConfigMap") return;
    cluster().Request("PUT", maps + "/" + name, map);
  }

  static void RestartKubelet(const std::string& flags) {
    ASSERT_THAT(ReplaceFile(cluster().dir() / "kubelet.flags", flags), IsOk());
    cluster().Control("restart", "kubelet");
  }
};

TEST_F(Inputs, PodsApiIsPreferredAndGivesWhatTheApiServerDoes) {
  Prepare();
  const Pod train{.name = "train",
                  .chips = 2,
                  .annotations = {{kAscend910, "Ascend910-1"}, {"hccl/rankIndex", "3"}},
                  .labels = {{"deploy-name", "job"}},
                  .node = suite->node_name()};
  Json manifest = train.Manifest();
  Json sidecar = train.Container("side", 1000);
  sidecar.as_object()["restartPolicy"] = "Always";
  manifest.at("spec").as_object()["initContainers"].emplace_array().push_back(sidecar);
  cluster().CreatePod(manifest);
  SetStatus("train", "Failed");

  std::shared_ptr<rpc::ServerCall> watch;
  rpc::Server kubelet(TestLoop());
  const Event added = Encoded("train", Event::ADDED);
  Create({.name = "bystander"});
  const Event bystander = Encoded("bystander", Event::ADDED);
  kubelet.OnStream(v1alpha1::Pods::kWatchPods, [&](const auto&, const auto& call) {
    for (const Event& event : {added, bystander, Synced()}) call->Write(event.SerializeAsString());
    watch = call;
  });
  const Path socket = suite->root.Write("var/lib/kubelet/pods-api/pods-api.sock");
  ASSERT_THAT(kubelet.Listen(socket), IsOk());
  Start();
  ASSERT_EVENTUALLY(PodSource(), Eq("pods-api"));
  const api::Pod from_kubelet = RefreshPods().value().pods().at(0);
  EXPECT_TRUE(from_kubelet.finished() && from_kubelet.admitted());
  EXPECT_EQ(from_kubelet.containers(0).limits().at("Ascend910"), 1000);
  EXPECT_THAT(Requests(), Not(testing::Contains(HasSubstr("/api/v1/pods"))));
  watch->Write(Encoded("train", Event::DELETED).SerializeAsString());
  ASSERT_EVENTUALLY(Snapshot().pods_size(), Eq(0));

  kubelet.Close();
  ASSERT_EVENTUALLY(PodSource(), Eq("api-server"));
  EXPECT_TRUE(SameMessage(RefreshPods().value().pods().at(0), from_kubelet));
  Delete("train");
  const std::string uid = TextAt(Create({.name = "train", .chips = 1}), "metadata", "uid");
  const api::ClusterState fresh = RefreshPods().value();
  ASSERT_EQ(fresh.pods_size(), 1) << "a namesake leaves no ghost";
  EXPECT_EQ(fresh.pods(0).uid(), uid);

  ASSERT_THAT(kubelet.Listen(socket), IsOk());
  ASSERT_EVENTUALLY(PodSource(), Eq("pods-api"));
}

TEST_F(Inputs, AKubeletThatHasNotHeardOfItsPodsIsNotBelieved) {
  Prepare();
  Create({.name = "train", .chips = 1});
  std::shared_ptr<rpc::ServerCall> watch;
  rpc::Server kubelet(TestLoop());
  kubelet.OnStream(v1alpha1::Pods::kWatchPods, [&](const auto&, const auto& call) {
    call->Write(Synced().SerializeAsString());
    watch = call;
  });
  ASSERT_THAT(kubelet.Listen(suite->root.Write("var/lib/kubelet/pods-api/pods-api.sock")), IsOk());
  Start();
  ASSERT_EVENTUALLY(PodSource(), Eq("api-server"));
  EXPECT_EQ(Snapshot().pods_size(), 1);

  watch->Write(Encoded("train", Event::ADDED).SerializeAsString());
  ASSERT_EVENTUALLY(PodSource(), Eq("pods-api"));
  EXPECT_EQ(Snapshot().pods_size(), 1);
}

TEST_F(Inputs, KubeletIsAskedOnlyIfItsCertificateCanBeVerified) {
  const std::string yaml = "{node: {ip: 10.88.0.1}, kubernetes: {podsFromKubelet: true}}";
  Start(yaml);
  if (!Cluster::Since(33)) {
    ASSERT_EVENTUALLY(PodSource(), Eq("api-server")) << "; kubelet should insist on nodes/proxy";
    return;
  }
  ASSERT_EVENTUALLY(PodSource(), Eq("kubelet"));
  EXPECT_THAT(RefreshPods()->other_pods(), testing::Contains("kube-system/" + cluster().NpudPod()));

  const std::string flags = ReadFile(cluster().dir() / "kubelet.flags").value();
  RestartKubelet(flags + "--tls-cert-file=\n--tls-private-key-file=\n");
  Start(yaml);
  const bool fell_back = WaitUntil([&] { return PodSource() == "api-server"; });
  RestartKubelet(flags);
  EXPECT_TRUE(fell_back);
  EXPECT_THAT(suite->npud().Log(), HasSubstr("a self-signed certificate, rules this source out"));
}

TEST_F(Inputs, OperatorsConfigMapsAreWatched) {
  Start("allocation: {slowNode: true}");
  ASSERT_EVENTUALLY(Snapshot().has_fault_config(), IsTrue());
  Put(kSystemMaps, "mindx-dl-fault-config", {{"PollInterval", "3600"}});
  Put(kSystemMaps, "steptime-dtpgroup",
      {{"any", R"({"data": {"PerfDumpPath": "/dump", "PerfDumpConfig": "on"}})"}});
  ASSERT_EVENTUALLY(Snapshot().fault_config().files().size(), Eq(1));
  ASSERT_EVENTUALLY(Snapshot().slow_node_environment().size(), Eq(2));
  EXPECT_EQ(Snapshot().slow_node_environment().at("PERF_DUMP_PATH"), "/dump");
  cluster().Request("DELETE", std::string(kSystemMaps) + "/mindx-dl-fault-config");
  ASSERT_EVENTUALLY(Snapshot().fault_config().files().size(), Eq(0));
}

TEST_F(Inputs, AJobsFilesLastAsLongAsAnyOfItsPods) {
  Prepare("a5");
  const Path reset = suite->root / "user/restore/reset/default.reset-config-job";
  const Path trace = suite->root / "user/cluster-info/datatrace-config/default.data-trace-job";
  const Path leftover = suite->root.Write("user/restore/reset/default.reset-config-old/reset.json");
  const Path victim = suite->root.Write("etc/shadow", "precious");
  Put(kJobMaps, "reset-config-job", {{"reset.json", "1"}, {"restartType", "hotReset"}});
  Put(kJobMaps, "reset-config-elsewhere", {{"reset.json", "1"}});
  for (const char* name : {"worker-0", "worker-1"}) {
    Create({.name = name,
            .chips = 1,
            .resource = "huawei.com/npu",
            .labels = {{"volcano.sh/job-name", "job"}}});
  }
  Start();
  ASSERT_EVENTUALLY(ReadFile(reset / "reset.json"), IsOkAndHolds("1"));
  EXPECT_THAT(ReadFile(reset / "restartType"), IsOkAndHolds("hotReset"));
  ASSERT_EVENTUALLY(Exists(leftover.parent_path()), IsFalse());

  Delete("worker-0");
  ASSERT_EVENTUALLY(Snapshot().pods_size(), Eq(1));
  remove(reset / "reset.json");
  create_symlink(victim, reset / "reset.json");
  Put(kJobMaps, "reset-config-job", {{"reset.json", "2"}});
  Put(kJobMaps, "data-trace-job", {{"profilingSwitch", "on"}});
  ASSERT_EVENTUALLY(ReadFile(reset / "reset.json"), IsOkAndHolds("2"));
  ASSERT_EVENTUALLY(ReadFile(trace / "profilingSwitch"), IsOkAndHolds("on"));
  EXPECT_FALSE(Exists(reset / "restartType"));
  EXPECT_THAT(ReadFile(victim), IsOkAndHolds("precious"));

  cluster().Request("DELETE", std::string(kJobMaps) + "/data-trace-job");
  ASSERT_EVENTUALLY(Exists(trace / "profilingSwitch"), IsFalse());
  EXPECT_TRUE(Exists(trace));
  Delete("worker-1");
  ASSERT_EVENTUALLY(Exists(reset) || Exists(trace), IsFalse());
  for (const std::string& request : Requests()) {
    if (request.find("configmaps?") == std::string::npos) continue;
    EXPECT_THAT(request, HasSubstr("fieldSelector=metadata.name")) << "only by name";
    EXPECT_THAT(request, Not(HasSubstr("elsewhere")));
  }
}

}  // namespace
}  // namespace npud::e2e
