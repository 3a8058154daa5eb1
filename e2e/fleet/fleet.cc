// Many nodes' sync services, in this process, against one real API server. They all read one real
// monitor, so each fault strikes the whole fleet in the same instant. docs/fleet.md has the method.
#include <sys/resource.h>

#include <list>

#include "common/base/text.h"
#include "common/kube/client.h"
#include "common/kube/kubeconfig.h"
#include "common/rpc/snapshots.h"
#include "common/settings/load.h"
#include "e2e/fixtures/run_flow.h"
#include "e2e/fleet/traffic.h"
#include "e2e/harness/scenario.h"
#include "e2e/sync/node_network.h"
#include "protos/holdings.rpc.h"
#include "services/sync/service.h"

namespace npud::e2e {
namespace {

constexpr int kChips = 8;
constexpr int kNodesInJob = 16;
// Longer than any pause between two tries, or two rate-limited writes.
constexpr Duration kSilence = 25s;

// One node, whose pod of the same name has all its chips.
class Member {
 public:
  Member(const Suite& suite, const std::string& name, const std::string& pod_uid)
      : settings_(
            settings::Parse(fmt::format(R"({{hostRoot: {}, node.name: {}, duplicates.enabled: false,
            kubernetes: {{apiHost: {}, serviceAccount: /account}}}})",
                                        (suite.root / name).string(), name, kFleetsServer))
                .value()) {
    create_directories(settings_.run_directory.local);
    create_directories(settings_.state_directory.local);
    create_symlink(suite.root / "account", settings_.kubernetes.service_account.local);
    create_symlink(suite.root / "run/npud/monitor.sock", SocketOf(settings_, "monitor"));
    api::Holdings holdings;
    api::Holding& holding = *holdings.add_holdings();
    holding.set_pod_namespace("default");
    holding.set_pod_name(name);
    holding.set_pod_uid(pod_uid);
    holding.set_container("main");
    holding.set_type("Ascend910");
    for (int chip = 0; chip < kChips; ++chip) {
      holding.add_kubelet_ids(fmt::format("Ascend910-{}", chip));
      holding.add_devices()->set_name(holding.kubelet_ids(chip));
      holding.mutable_devices(chip)->set_chip(chip);
    }
    holdings_.Publish(holdings);
    EXPECT_THAT(plugin_.Listen(SocketOf(settings_, "plugin")), IsOk());
  }

  void Restart() {
    sync_.reset();
    server_ = std::make_unique<rpc::Server>(TestLoop());
    sync_ = sync::Start({TestLoop(), settings_, *server_, metrics_}).value();
  }

 private:
  Settings settings_;
  rpc::Server plugin_{TestLoop()};
  rpc::Publisher<api::Holdings> holdings_{plugin_, api::Plugin::kWatch};
  Metrics metrics_;
  std::unique_ptr<rpc::Server> server_;
  std::unique_ptr<Service> sync_;
};

class Fleet : public ClusterTest {
 protected:
  void Assemble() {
    // For the chart's service account and role alone.
    cluster().Helm("nodeSelector: {no-node: has-this}");
    // They would evict the pods of nodes that have no kubelet.
    for (const char* component : {"controller-manager", "scheduler", "kubelet"})
      cluster().Control("stop", component);
    const Json token =
        cluster().Request("POST", "/api/v1/namespaces/kube-system/serviceaccounts/npud/token",
                          JsonObject{{"spec", JsonObject{{"expirationSeconds", 86400}}}});
    suite.root.Write("account/token", TextAt(token, "status", "token"));
    suite.root.Write("account/ca.crt", ReadFile(cluster().dir() / "pki/ca.crt").value());
    suite.Start("driver: {pollPeriod: 5s}");

    network.emplace(cluster());
    admin.emplace(kube::Client::Connect(TestLoop(),
                                        kube::FromKubeconfig(cluster().kubeconfig()).value(),
                                        {.timeout = kPatience})
                      .value());
    for (int number = 0; number < nodes; ++number) {
      const std::string name = fmt::format("fleet-{}", number);
      const Pod pod{
          .name = name,
          .chips = kChips,
          .labels = {{"volcano.sh/job-name", fmt::format("job-{}", number / kNodesInJob)}},
          .node = name};
      Create({.kind = kube::kNode, .name = name}, JsonObject());
      members.emplace_back(
          suite, name,
          TextAt(Create({kube::kPod, "default", name}, pod.Manifest()), "metadata", "uid"));
    }
  }

  static Json Ask(kube::Client::Result request) {
    return RunFlow(TestLoop(), kPatience, std::move(request)).value();
  }

  Json Create(const kube::Ref& ref, const Json& object) {
    return Ask(admin->Create(ref, object.as_object()));
  }

  // Every node's ConfigMap and condition must show that many faulty chips.
  void ExpectPublished(size_t faulty) {
    const auto count = [&](kube::Kind kind, const auto& is_right) {
      const Json list = Ask(admin->List({.kind = kind}, {.not_older_than = "0"}));
      return std::ranges::count_if(ItemsAt(list, "items"), is_right);
    };
    EXPECT_EQ(nodes, count(kube::kConfigMap, [&](const Json& map) {
                const Json config =
                    ParseJson(TextAt(map, "data", "DeviceInfoCfg")).value_or(Json());
                const Json& list =
                    At(config, "DeviceInfo", "DeviceList", "huawei.com/Ascend910-Unhealthy");
                return list.is_string() && SplitList(TextAt(list)).size() == faulty;
              }));
    EXPECT_EQ(nodes, count(kube::kNode, [&](const Json& node) {
                return std::ranges::any_of(
                    ItemsAt(node, "status", "conditions"), [&](const Json& condition) {
                      const size_t named = At(condition, "status") == "True"
                                               ? SplitList(TextAt(condition, "message"), ';').size()
                                               : 0;
                      return At(condition, "type") == "NPUFault" && named == faulty;
                    });
              }));
  }

  // Toggles each of `chips` in turn, with a pause after each.
  void Toggle(const std::vector<int>& chips, Duration pause) {
    for (const int chip : chips) {
      if (faulty_chips.insert(chip).second) {
        suite.driver.Raise(chip, kSeparating);
      } else {
        faulty_chips.erase(chip);
        suite.driver.Clear(chip, kSeparating);
      }
      Pass(pause);
    }
  }

  const int nodes = ParseInteger<int>(Variable("NPUD_FLEET_NODES")).value_or(0);
  Suite suite{"910b"};
  std::set<int> faulty_chips;
  std::optional<NodeNetwork> network;
  std::optional<kube::Client> admin;
  std::list<Member> members;
};

TEST_F(Fleet, AsksLittleOfTheApiServer) {
  ASSERT_GT(nodes, 0) << "NODES must be a whole number above 0";
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  log::SetLevel(log::Level::kError);
  Assemble();

  Traffic traffic(cluster(), nodes);
  const auto phase = [&](const std::string& name, const Task& cause) {
    cause();
    traffic.AwaitSilence(kSilence);
    traffic.Report(name);
    ExpectPublished(faulty_chips.size());
  };
  const Task start = [&] { std::ranges::for_each(members, &Member::Restart); };
  const Task every_chip = [&] { Toggle(suite.driver.chips(), 250ms); };

  phase("First start, on all nodes at once", start);
  phase("Start again, on all nodes at once", start);
  phase("One fault", [&] { Toggle({0}, 0ms); });
  phase("It clears", [&] { Toggle({0}, 0ms); });
  phase("Every chip fails, within 2 s", every_chip);
  phase("They recover", every_chip);
  phase("A fault comes and goes each second, for 30 s", [&] { Toggle(std::vector(60, 0), 500ms); });
  for (const char* signal : {"TERM", "KILL"}) {
    phase(fmt::format("The API server is restarted with SIG{}", signal),
          [&] { cluster().Control("restart", "apiserver", signal); });
  }
  // Long enough for each watch to be renewed.
  const int minutes = ParseInteger<int>(Variable("NPUD_IDLE_MINUTES")).value_or(20);
  Pass(std::chrono::minutes(minutes));
  traffic.Report(fmt::format("Idle for {} minutes", minutes));
}

}  // namespace
}  // namespace npud::e2e
