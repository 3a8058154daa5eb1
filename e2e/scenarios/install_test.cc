// The chart on a real cluster: real kubelet, containerd, API server and Helm.
#include <fmt/core.h>
#include <unistd.h>

#include "common/base/text.h"
#include "e2e/harness/scenario.h"

namespace npud::e2e {
namespace {

using namespace testing;

using Installed = ClusterTest;

TEST_F(Installed, APodGetsItsChipsAndAChipIsWithdrawnAndComesBack) {
  sim::Simulator driver = cluster().Install();
  ASSERT_EVENTUALLY(cluster().Allocatable(), 8);

  cluster().StartPod({.name = "train", .chips = 2});
  const Words chips = cluster().ChipNodesIn("train");
  ASSERT_THAT(chips, SizeIs(2));
  // Older kubelets ask for no preference.
  if (Cluster::Since(19)) EXPECT_THAT(chips, ElementsAre("davinci0", "davinci1"));
  EXPECT_THAT(cluster().Exec(
                  "train", "ls /dev /usr/local/Ascend/driver/lib64/driver; /usr/local/bin/npu-smi"),
              AllOf(HasSubstr("davinci_manager"), HasSubstr("libdcmi.so")));
  EXPECT_THAT(cluster().Exec("train", "touch /usr/local/Ascend/driver/lib64/x 2>&1 || true"),
              HasSubstr("Read-only"));
  // The runtime knows of the nodes, so they survive a rewrite of the container's cgroups.
  const std::string id = TextAt(
      ItemsAt(cluster().GetPod("train"), "status", "containerStatuses").at(0), "containerID");
  EXPECT_THAT(Check(cluster().OnNode() + Words{"ctr", "-n", "k8s.io", "c", "info",
                                               id.substr(id.rfind('/') + 1), "--spec"}),
              AllOf(HasSubstr("\"/dev/" + chips[1]), HasSubstr("\"/dev/davinci_manager\"")));

  EXPECT_THAT(cluster().Kubectl({"-n", "kube-system", "logs", "ds/npud"}),
              Not(ContainsRegex("\\[(error|warning)\\]")));
  EXPECT_THAT(cluster().Npud({"doctor"}), FieldsAre(0, HasSubstr("every service is ready")));

  driver.Raise(5, kSeparating);
  ASSERT_EVENTUALLY(cluster().Allocatable(), 7);
  driver.Clear(5, kSeparating);
  ASSERT_EVENTUALLY(cluster().Allocatable(), 8);

  const std::string capabilities = Check(
      cluster().OnNode() +
      Words{
          "sh", "-c",
          R"(for f in $(grep -ls '^Name:.npud' /proc/[0-9]*/status); do echo $(grep -E '^(Name|CapPrm)' $f); done)"});
  const Words processes = SplitList(capabilities, '\n');
  EXPECT_THAT(processes, SizeIs(6));
  for (const std::string& process : processes) {
    EXPECT_EQ(process.ends_with("0000000000000000"),
              process.find("npud-monitor") == std::string::npos)
        << process;
  }
}

TEST_F(Installed, RunningPodsKeepTheirChipsThroughRestartsAndAnUpgrade) {
  sim::Simulator driver = cluster().Install();
  cluster().StartPod({.name = "train", .chips = 4});
  const Words chips = cluster().ChipNodesIn("train");

  std::vector<int> rest = driver.chips();
  const auto node = [](int chip) { return fmt::format("davinci{}", chip); };
  std::erase_if(rest, [&](int chip) { return Value(chips, Contains(node(chip))); });
  ASSERT_THAT(rest, SizeIs(4));

  cluster().Control("restart", "kubelet");
  driver.Raise(rest[3], kSeparating);
  ASSERT_EVENTUALLY(cluster().Allocatable(), 7);

  const std::string pod = cluster().NpudPod();
  cluster().Helm(fmt::format("settings: {{allocation: {{excludedChips: [{}]}}}}", rest[2]));
  ASSERT_EVENTUALLY(cluster().Allocatable(), 6);
  EXPECT_EQ(cluster().NpudPod(), pod);

  cluster().Helm("settings: {log: {json: true}}");
  ASSERT_EVENTUALLY(cluster().NpudPod(), AllOf(Ne(pod), Ne("")));
  cluster().AwaitNpud();
  ASSERT_EVENTUALLY(cluster().Allocatable(), 7);
  cluster().StartPod({.name = "next", .chips = 3});
  EXPECT_THAT(cluster().ChipNodesIn("next"),
              ElementsAre(node(rest[0]), node(rest[1]), node(rest[2])));
  EXPECT_EQ(cluster().ChipNodesIn("train"), chips);
  EXPECT_EQ(IntAt(ItemsAt(cluster().GetPod("train"), "status", "containerStatuses").at(0),
                  "restartCount"),
            0);
}

TEST_F(Installed, WithSavedStateNothingWaitsForTheApiServer) {
  Suite suite("910b", &cluster());
  suite.Start();
  ASSERT_EQ(suite.Cli({"isolate", "2"}).status, 0);
  suite.Crash();

  // Nothing listens on this port of the cluster's own network.
  const std::string kubeconfig = ReadFile(cluster().kubeconfig()).value();
  const Path unreachable =
      suite.root.Write("unreachable.conf", Check({"sed", "s|https://[0-9.]*|&:1|"}, kubeconfig));
  const std::string cut_off = fmt::format("kubernetes: {{kubeconfig: {}}}", unreachable.string());
  suite.Start(cut_off);
  EXPECT_THAT(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-2"));
  suite.driver.Raise(3, kSeparating);
  ASSERT_EVENTUALLY(suite.kubelet.Unhealthy(), ElementsAre("Ascend910-2", "Ascend910-3"));
  EXPECT_THAT(suite.kubelet.Admit("train", 2), IsOk());

  // Without it, only the ConfigMap can tell which chips are isolated.
  suite.Crash();
  ASSERT_THAT(RemoveAll(suite.root / "var/lib/npud"), IsOk());
  const int registrations = suite.kubelet.registrations();
  ASSERT_EVENTUALLY(suite.kubelet.Healthy(), IsEmpty());
  const Instance& waiting = suite.Launch(cut_off);
  ASSERT_EVENTUALLY(waiting.Http("/readyz").body, ContainsRegex("monitor: .*ConfigMap"));
  EXPECT_EQ(suite.kubelet.registrations(), registrations);
}

TEST_F(Installed, ALogFileOfAnotherUserIsRefused) {
  Suite suite;
  ASSERT_EQ(chown(suite.root.Write("var/log/npud.log").c_str(), 1234, 1234), 0);
  Instance& npud = suite.Launch("log: {file: /var/log/npud.log}");
  EXPECT_EQ(npud.supervisor().Wait(), 3);
  EXPECT_THAT(npud.Log(), HasSubstr("belongs to user 1234"));
}

}  // namespace
}  // namespace npud::e2e
