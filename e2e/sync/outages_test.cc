// What is published stays right whatever happens to the API server, and costs it little.
#include <algorithm>
#include <csignal>

#include "common/base/text.h"
#include "common/kube/client.h"
#include "common/kube/kubeconfig.h"
#include "e2e/fixtures/run_flow.h"
#include "e2e/sync/fixture.h"
#include "e2e/sync/node_network.h"

namespace npud::e2e {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;
using testing::Eq;
using testing::Ge;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::StartsWith;

auto FaultEvent(const std::string& reason, int card) {
  return AllOf(StartsWith(reason), HasSubstr("cardID:" + std::to_string(card)));
}

size_t CountOf(const Words& requests, const std::string& start) {
  return std::ranges::count_if(requests, [&](const auto& one) { return one.starts_with(start); });
}

class Outages : public Sync {
 protected:
  static void SignalApiServer(const std::string& signal) {
    const std::string pid(Trim(ReadFile(cluster().dir() / "pid/apiserver").value()));
    Check(cluster().OnNode() + Words{"kill", "-s", signal, pid});
  }

  // kubelet hears of each step at once, across a restart of the suite too.
  void FaultsWithoutTheApiServer(const std::string& yaml) {
    suite->driver.Raise(3, kSeparating);
    ASSERT_EVENTUALLY(suite->kubelet.Unhealthy(), ElementsAre("Ascend910-3"));
    suite->driver.Clear(3, kSeparating);
    ASSERT_EVENTUALLY(suite->kubelet.Unhealthy(), IsEmpty());
    Start(yaml, /*await_api=*/false);
    suite->driver.Raise(4, kSeparating);
    ASSERT_EVENTUALLY(suite->kubelet.Unhealthy(), ElementsAre("Ascend910-4"));
    ASSERT_EVENTUALLY(suite->npud().Log(), HasSubstr("cannot watch ConfigMap"));
    EXPECT_EQ(suite->Metric("npud_api_in_sync"), 0);
    EXPECT_EQ(suite->npud().Http("/readyz").status, 200);
  }

  void ExpectCaughtUp() {
    ASSERT_EVENTUALLY(Listed("-Unhealthy"), Eq("Ascend910-4"));
    ASSERT_EVENTUALLY(NodeEvents(),
                      ElementsAre(FaultEvent("Occur 1", 3), FaultEvent("Recovery 1", 3),
                                  FaultEvent("Occur 1", 6)));
    ASSERT_EVENTUALLY(suite->Metric("npud_api_in_sync"), Eq(1));
  }
};

TEST_F(Outages, AServerThatRefusesAndThenHasForgottenTheWatchesVersion) {
  // A second node sleeps through it all, and wakes with a version that the server no longer has.
  Start("stallTimeout: 10m");
  const std::unique_ptr<Suite> sleeper = std::move(suite);
  const pid_t sleeping = sleeper->Pids()["sync"];
  kill(sleeping, SIGSTOP);
  Start();

  cluster().Control("stop", "apiserver", "KILL");
  FaultsWithoutTheApiServer("");
  cluster().Control("start", "apiserver");
  ExpectCaughtUp();

  const std::string map = std::string(kSystemMaps) + "/mindx-dl-deviceinfo-" + sleeper->node_name();
  cluster().Request("DELETE", map);
  kill(sleeping, SIGCONT);
  ASSERT_EVENTUALLY(TextAt(cluster().Get(map), "kind"), Eq("ConfigMap"));
  ASSERT_EVENTUALLY(Requests(),
                    Contains(AllOf(StartsWith("list"), HasSubstr("configmaps?resourceVersion="),
                                   EndsWith("deviceinfo-" + sleeper->node_name()))));
}

TEST_F(Outages, AServerThatHangs) {
  const std::string yaml = "kubernetes: {requestTimeout: 2s}";
  Start(yaml);
  SignalApiServer("STOP");
  FaultsWithoutTheApiServer(yaml);
  SignalApiServer("CONT");
  ExpectCaughtUp();
}

TEST_F(Outages, ATokenIsReadAgain) {
  Start();
  SetToken("expired");
  suite->driver.Raise(3, kSeparating);
  ASSERT_EVENTUALLY(suite->npud().Log(), HasSubstr("HTTP 401"));
  SetToken(NewToken());
  ASSERT_EVENTUALLY(Listed("-Unhealthy"), Eq("Ascend910-3"));
  ASSERT_EVENTUALLY(NodeEvents(), ElementsAre(FaultEvent("Occur 1", 3)));
}

TEST_F(Outages, AnIdleNodeSendsOnlyItsHeartbeat) {
  Start("kubernetes: {heartbeat: 1s}");
  Create({.name = "web"});
  const bool logs_open_watches = Cluster::Since(25);
  if (logs_open_watches) ASSERT_EVENTUALLY(CountOf(Requests(), "watch"), Eq(4));
  ASSERT_EVENTUALLY(CountOf(Requests(), "patch /api/v1/nodes"), Ge(1));
  ASSERT_EVENTUALLY(CountOf(Requests(), "update"), Ge(2));
  const size_t settled = Requests().size();
  cluster().Request("PATCH", std::string(kPods) + "/web",
                    *ParseJson(R"({"metadata": {"labels": {"busy": "yes"}}})"));
  ASSERT_EVENTUALLY(Requests().size(), Ge(settled + 3));

  const Words requests = Requests();
  EXPECT_THAT(Words(requests.begin() + settled, requests.end()), Each("update " + MapPath()));
  EXPECT_THAT(
      requests,
      Contains(AllOf(StartsWith(logs_open_watches ? "watch /api/v1/pods?" : "list /api/v1/pods?"),
                     HasSubstr("spec.nodeName%3D" + suite->node_name()))));
  EXPECT_EQ(CountOf(requests, "list /api/v1/pods"), 1);
}

TEST_F(Outages, ABurstOfFaultsBecomesAFewWrites) {
  const Instant start = SteadyClock::now();
  Start();
  for (int round = 0; round < 40; ++round) {
    suite->driver.Raise(3, kSeparating);
    ASSERT_EVENTUALLY(suite->kubelet.Unhealthy(), ElementsAre("Ascend910-3"));
    suite->driver.Clear(3, kSeparating);
    ASSERT_EVENTUALLY(suite->kubelet.Unhealthy(), IsEmpty());
  }
  // Each of these changes the list, however long a fault lingers in it.
  for (int chip = 0; chip < 8; ++chip) {
    suite->driver.Raise(chip, kSeparating);
    ASSERT_EVENTUALLY(suite->kubelet.Unhealthy().size(), Eq(chip + 1));
  }
  ASSERT_EVENTUALLY(Listed(""), IsEmpty());
  const int64_t time = UpdateTime();
  EXPECT_LE(time, UnixMillis() / 1000 + 4);
  const auto writes = static_cast<double>(CountOf(Requests(), "update " + MapPath()));
  EXPECT_LE(writes, 4 + SecondsSince(start));
  ASSERT_EVENTUALLY(NodeEvents(),
                    IsSupersetOf({FaultEvent("Occur 41", 3), FaultEvent("Recovery 40", 3)}));
}

TEST_F(Outages, AnOperatorsEditIsNeverErased) {
  Start("{stallTimeout: 10m, kubernetes: {heartbeat: 1s}}");
  const pid_t monitor = suite->Pids()["monitor"];
  kill(monitor, SIGSTOP);
  SetIsolated(" ascend910-5,\r\nAscend910-2\n");
  cluster().Request("PATCH", MapPath(), *ParseJson(R"({"data": {"note": "mine"}})"));
  const int64_t edited = UpdateTime();
  ASSERT_EVENTUALLY(UpdateTime(), Ge(edited + 2));
  EXPECT_THAT(Isolated(), StartsWith(" ascend910-5")) << "it stands until the monitor has it";
  kill(monitor, SIGCONT);
  ASSERT_EVENTUALLY(Isolated(), Eq("Ascend910-2,Ascend910-5"));
  EXPECT_EQ(TextAt(Map(), "data", "note"), "mine");

  cluster().Request("DELETE", MapPath());
  ASSERT_EVENTUALLY(Isolated(), Eq("Ascend910-2,Ascend910-5"));
  ASSERT_EVENTUALLY(suite->kubelet.Unhealthy(), ElementsAre("Ascend910-2", "Ascend910-5"));

  suite->Crash();
  SetIsolated("Ascend910-5");
  Start();
  ASSERT_EVENTUALLY(suite->kubelet.Unhealthy(), ElementsAre("Ascend910-5"));
  ASSERT_EVENTUALLY(Listed("-Unhealthy"), Eq("Ascend910-5"));
}

TEST_F(Outages, TheServerHonoursTheClientsPreconditionsAndDryRun) {
  Prepare();
  const Json pod = Create({.name = "target"});
  const NodeNetwork network(cluster());
  const auto label = [&](bool dry_run, const std::string& uid) {
    auto client = kube::Client::Connect(TestLoop(), *kube::FromKubeconfig(cluster().kubeconfig()),
                                        {.dry_run = dry_run, .timeout = kPatience});
    const Json patch = *ParseJson(R"({"metadata": {"labels": {"seen": "yes"}}})");
    return RunFlow(TestLoop(), kPatience,
                   client->Patch({kube::kPod, "default", "target", uid}, patch.as_object()));
  };
  EXPECT_TRUE(absl::IsAborted(label(false, "a-namesake").status()));
  const absl::StatusOr<Json> tried = label(true, kube::UidOf(pod));
  EXPECT_EQ(TextAt(tried.value(), "metadata", "labels", "seen"), "yes");
  EXPECT_EQ(TextAt(cluster().GetPod("target"), "metadata", "labels", "seen"), "");
}

}  // namespace
}  // namespace npud::e2e
