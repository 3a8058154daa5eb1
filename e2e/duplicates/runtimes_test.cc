// The detector in the chart's pod, with the real kubelet, containerd and dockerd.
#include <fmt/core.h>

#include "common/base/text.h"
#include "e2e/duplicates/stand_in_containerd.h"
#include "e2e/harness/scenario.h"

namespace npud::e2e {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Eq;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using testing::UnorderedElementsAre;

constexpr const char* kImage = "localhost/busybox:1";

class Runtimes : public ClusterTest {
 protected:
  static std::string OnNode(const Words& command) { return Check(cluster().OnNode() + command); }

  // The series of npud_findings, such as `{chip="3",kind="not_allocated"} 1`.
  static Words Alarms() {
    constexpr std::string_view kName = "npud_findings";
    Words series;
    for (const std::string& line : SplitList(cluster().NpudHttp("/metrics"), '\n')) {
      if (line.starts_with(kName)) series.push_back(line.substr(kName.size()));
    }
    return series;
  }
  static std::string Alarm(int chip, const char* kind, int containers = 1) {
    return fmt::format(R"({{chip="{}",kind="{}"}} {})", chip, kind, containers);
  }

  // "TYPE REASON MESSAGE" of npud's Events about the object.
  static Words EventsOf(const std::string& name) {
    const Json events = cluster().Get("/api/v1/events?fieldSelector=involvedObject.name=" + name);
    Words lines;
    for (const Json& event : ItemsAt(events, "items")) {
      if (At(event, "action") != "Detect") continue;
      lines.push_back(fmt::format("{} {} {}", TextAt(event, "type"), TextAt(event, "reason"),
                                  TextAt(event, "message")));
    }
    return lines;
  }

  // In containerd's namespace "lab", outside Kubernetes.
  static void RunInLab(const std::string& id, const Words& options) {
    const std::string rootfs = cluster().dir() / "root/busybox";
    OnNode(Words{"ctr", "-n", "lab", "run", "-d", "--null-io", "--read-only"} + options +
           Words{"--rootfs", rootfs, id, "/bin/sleep", "1000000"});
  }
  // Leaves the stopped task and its container behind.
  static void KillInLab(const std::string& id) {
    OnNode({"ctr", "-n", "lab", "task", "kill", "-s", "KILL", id});
  }

  // A container that starts after all others: once it is found, so would they have been.
  static void ExpectNoFindings(int free_chip) {
    static int runs = 0;
    const std::string id = fmt::format("last-{}", ++runs);
    RunInLab(id, {"--device", fmt::format("/dev/davinci{}", free_chip)});
    EXPECT_TRUE(WaitUntil([] { return !Alarms().empty(); }));
    EXPECT_THAT(Alarms(), ElementsAre(Alarm(free_chip, "not_allocated")));
    KillInLab(id);
  }

  static void StartPods(const std::vector<Pod>& pods) {
    for (const Pod& pod : pods) cluster().CreatePod(pod.Manifest());
    for (const Pod& pod : pods) {
      Await(pod.name + " to run",
            [&] { return TextAt(cluster().GetPod(pod.name), "status", "phase") == "Running"; });
    }
  }

  static Json WithVariable(const Pod& pod, const std::string& value) {
    Json manifest = pod.Manifest();
    manifest.at("spec")
        .at("containers")
        .at(0)
        .as_object()["env"]
        .emplace_array()
        .push_back({{"name", "ASCEND_VISIBLE_DEVICES"}, {"value", value}});
    return manifest;
  }
};

TEST_F(Runtimes, BothHoldersOfABusyChipAreNamedUntilOneExits) {
  SKIP_IF_MISSING(
      e2e::Run({"sh", "-c", "command -v dockerd || test -x /usr/sbin/dockerd"}).status == 0
          ? ""
          : "this needs dockerd; run ./dev setup");
  // With its own containerd beside the system's.
  const Process dockerd(
      cluster().OnNode() +
          Words{"sh", "-c",
                "printf 'disabled_plugins = [\"cri\"]' >/run/own.toml; "
                "containerd -c /run/own.toml -a /run/docker/containerd/containerd.sock "
                "--root /var/lib/own --state /run/own & exec dockerd --iptables=false "
                "--bridge=none --oom-score-adjust=0 "
                "--containerd /run/docker/containerd/containerd.sock"},
      cluster().dir() / "log/dockerd.log");
  const Words docker = {"docker", "-H", "unix:///run/docker.sock"};
  Await("dockerd",
        [&] { return e2e::Run(cluster().OnNode() + docker + Words{"version"}).status == 0; });
  OnNode({"sh", "-c", R"(tar -C "$0" -c . | docker -H unix:///run/docker.sock import - "$1")",
          cluster().dir() / "root/busybox", kImage});
  cluster().Install();
  cluster().StartPod({.name = "train", .chips = 1});
  const std::string node = cluster().ChipNodesIn("train").at(0);
  const int chip = node.back() - '0';
  const std::string name = fmt::format("Ascend910-{}", chip);
  ExpectNoFindings((chip + 1) % 8);

  OnNode(docker + Words{"run", "-d", "--name", "notebook", "--network", "none", "--device",
                        "/dev/" + node, kImage, "/bin/sleep", "1000000"});
  ASSERT_EVENTUALLY(Alarms(), UnorderedElementsAre(Alarm(chip, "not_allocated"),
                                                   Alarm(chip, "mounted_twice", 2)));
  const auto names_both = AllOf(HasSubstr(name + " is mounted by"), HasSubstr("container notebook"),
                                HasSubstr("container main of pod default/train"));
  ASSERT_EVENTUALLY(cluster().Npud({"status"}).output, names_both);
  ASSERT_EVENTUALLY(EventsOf("train"), Contains(StartsWith("Warning NPUMountedTwice " + name)));
  ASSERT_EVENTUALLY(cluster().Kubectl({"describe", "node", kNodeName}),
                    HasSubstr("NPUMountedTwice"));
  EXPECT_EQ(MetricIn(cluster().NpudHttp("/metrics"), "npud_privileged_containers"), 0)
      << "npud's own pod is not listed";

  OnNode(docker + Words{"kill", "notebook"});
  ASSERT_EVENTUALLY(Alarms(), IsEmpty());
  ASSERT_EVENTUALLY(EventsOf("train"),
                    Contains(StartsWith("Normal NPUFindingCleared no longer so: " + name)));
}

TEST_F(Runtimes, APrivilegedContainerIsListedAndAlarmsOnceItUsesAChip) {
  sim::Simulator driver =
      cluster().Install("910b", "settings: {faults: {hangSamplePeriod: 200ms}}");
  const auto listed = [] {
    return MetricIn(cluster().NpudHttp("/metrics"), "npud_privileged_containers");
  };
  Json manifest = Pod{.name = "tool"}.Manifest();
  manifest.at("spec").as_object()["hostPID"] = true;
  manifest.at("spec").at("containers").at(0).as_object()["securityContext"] =
      JsonObject{{"privileged", true}};
  cluster().StartPod(manifest);
  ASSERT_EVENTUALLY(listed(), Eq(1));
  EXPECT_THAT(Alarms(), IsEmpty());
  const std::string pid = cluster().Exec("tool", "sleep 1000000 >/dev/null 2>&1 & echo $!");
  driver.SetProcesses(5, {std::stoi(pid)});
  ASSERT_EVENTUALLY(Alarms(), ElementsAre(Alarm(5, "not_allocated")));

  // A restart of the runtime loses nothing, and a stopped task is no holder.
  RunInLab("stopped", {"--device", "/dev/davinci1"});
  ASSERT_EVENTUALLY(Alarms().size(), Eq(2));
  KillInLab("stopped");
  cluster().Control("restart", "containerd");
  RunInLab("later", {"--device", "/dev/davinci2"});
  ASSERT_EVENTUALLY(Alarms(),
                    UnorderedElementsAre(Alarm(5, "not_allocated"), Alarm(2, "not_allocated")));
  KillInLab("later");
  cluster().DeletePods();
  ASSERT_EVENTUALLY(listed(), Eq(0));
  ASSERT_EVENTUALLY(Alarms(), IsEmpty());
}

TEST_F(Runtimes, ThroughCriTheVariableOfAnAscendRuntimeIsFoundOut) {
  cluster().Install("910b", R"(settings:
  allocation: {volcano: true, ascendRuntimePresent: true}
  duplicates: {containerdSockets: [], dockerSockets: [], criSockets: [/run/containerd/containerd.sock]})");
  const auto scheduled = [](const std::string& name, const std::string& chip) {
    return Pod{
        .name = name, .chips = 1, .annotations = {{kAscend910, chip}, {"predicate-time", "1"}}};
  };
  cluster().StartPod(WithVariable(scheduled("honest", "Ascend910-6"), "Ascend910-6"));
  cluster().CreatePod(WithVariable({.name = "greedy"}, "3"));
  cluster().CreatePod(WithVariable(scheduled("mistaken", "Ascend910-1"), "6"));
  ASSERT_EVENTUALLY(
      Alarms(), UnorderedElementsAre(Alarm(3, "not_allocated"), Alarm(6, "other_than_allocated"),
                                     Alarm(6, "mounted_twice", 2)));
  ASSERT_EVENTUALLY(EventsOf("greedy"),
                    ElementsAre("Warning NPUNotAllocated container main of pod default/greedy has "
                                "Ascend910-3 without an allocation"));
  ASSERT_EVENTUALLY(EventsOf("mistaken"),
                    Contains(HasSubstr("has Ascend910-6 but was allocated Ascend910-1")));
  cluster().DeletePods({"greedy", "mistaken"});
  ASSERT_EVENTUALLY(Alarms(), IsEmpty());
}

// Only a stand-in kubelet can be made to overrule the plugin's preference.
TEST_F(Runtimes, APodWhoseKubeletIdsWereRemappedIsNoFinding) {
  Suite suite("910b", &cluster());
  StandInContainerd containerd(suite.root / "run/containerd/containerd.sock");
  suite.Start("allocation: {volcano: true}");
  cluster().CreatePod(Pod{.name = "remapped",
                          .chips = 1,
                          .annotations = {{kAscend910, "Ascend910-5"}, {"predicate-time", "1"}},
                          .node = suite.node_name()}
                          .Manifest());
  ASSERT_THAT(suite.kubelet.Admit("remapped", 1, kAscend910, {"Ascend910-2"}), IsOk());
  containerd.Run("pod", 5, "remapped");
  containerd.Run("last", 7);
  ASSERT_EVENTUALLY(ToJson(At(suite.Status(), "findings")),
                    Eq(R"(["container last (containerd namespace k8s.io) has Ascend910-7 )"
                       R"(without an allocation"])"));
}

TEST_F(Runtimes, SharesAreNoFindings) {
  cluster().Install("310p", "settings: {allocation: {shareCount: 2, excludedChips: [1, 2, 3]}}");
  StartPods({{.name = "left", .chips = 1, .resource = "huawei.com/Ascend310P"},
             {.name = "right", .chips = 1, .resource = "huawei.com/Ascend310P"}});
  EXPECT_EQ(cluster().ChipNodesIn("left"), cluster().ChipNodesIn("right"));
  ExpectNoFindings(3);
}

TEST_F(Runtimes, SoftSharesAreNoFindings) {
  cluster().Install("910b", R"(settings:
  allocation: {volcano: true, shareCount: 100, softShareDirectory: /var/lib/soft-share})");
  const auto share = [](const std::string& name) {
    const std::string key = "huawei.com/scheduler.softShareDev.";
    return Pod{.name = name,
               .chips = 20,
               .annotations = {{kAscend910, "Ascend910-2"},
                               {"predicate-time", "1"},
                               {key + "aicoreQuota", "20"},
                               {key + "hbmQuota", "1024"},
                               {key + "policy", "elastic"}},
               .labels = {{"deploy-name", name}}};
  };
  StartPods({share("left"), share("right")});
  EXPECT_THAT(cluster().ChipNodesIn("right"), ElementsAre("davinci2"));
  ExpectNoFindings(3);
}

TEST_F(Runtimes, VnpusAreNoFindingsButCountAgainstTheirChip) {
  cluster().Reset();
  sim::Simulator driver = cluster().InstallDriver("310p");
  driver.AddVnpu(0, "vir02");
  driver.AddVnpu(0, "vir02");
  cluster().Helm("");
  cluster().AwaitNpud();
  StartPods({{.name = "left", .chips = 1, .resource = "huawei.com/Ascend310P-2c"},
             {.name = "right", .chips = 1, .resource = "huawei.com/Ascend310P-2c"}});
  ExpectNoFindings(3);
  RunInLab("whole", {"--device", "/dev/davinci0"});
  ASSERT_EVENTUALLY(Alarms(), Contains(Alarm(0, "mounted_twice", 3)));
  KillInLab("whole");
}

}  // namespace
}  // namespace npud::e2e
