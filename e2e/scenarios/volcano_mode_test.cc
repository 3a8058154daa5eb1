// Pods that carry Volcano's annotations, on the real kubelet. The tests play the scheduler.
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <random>

#include "common/base/text.h"
#include "e2e/harness/scenario.h"

namespace npud::e2e {
namespace {

using namespace testing;

constexpr const char* kVolcano = "settings: {allocation: {volcano: true}}";
constexpr const char* kServed = "18446744073709551615";
constexpr const char* kPods = "/api/v1/namespaces/default/pods";

Pod Scheduled(const std::string& name, const std::vector<int>& chips,
              const std::string& node = kNodeName) {
  Words names;
  for (const int chip : chips) names.push_back(fmt::format("Ascend910-{}", chip));
  return {.name = name,
          .chips = static_cast<int>(chips.size()),
          .annotations = {{kAscend910, absl::StrJoin(names, ",")},
                          {"predicate-time", "1798900209887979596"}},
          .node = node};
}

std::string AnnotationOf(const Json& pod, const std::string& key) {
  return TextAt(pod, "metadata", "annotations", key);
}

class VolcanoMode : public ClusterTest {
 protected:
  // kubelet's reason for rejecting the pod.
  static std::string Rejection(const Pod& pod) {
    cluster().CreatePod(pod.Manifest());
    Await("a rejection",
          [&] { return TextAt(cluster().GetPod(pod.name), "status", "phase") == "Failed"; });
    return TextAt(cluster().GetPod(pod.name), "status", "message");
  }
};

TEST_F(VolcanoMode, EachContainerGetsItsPartAndBadAnnotationsAreRefused) {
  sim::Simulator driver = cluster().Install("910b", kVolcano);
  ASSERT_EVENTUALLY(cluster().Allocatable(), 8);

  // A sidecar with one chip, an init container with three, then containers with two and one.
  // Before Kubernetes had sidecars, that one is a third container.
  Pod pod = Scheduled("mixed", {6, 1, 4, 3});
  pod.chips = 2;
  Json manifest = pod.Manifest();
  Json sidecar = pod.Container("sidecar", 1);
  const bool has_sidecars = Cluster::Since(29);
  if (has_sidecars) sidecar.as_object()["restartPolicy"] = "Always";
  JsonObject& spec = manifest.at("spec").as_object();
  spec["initContainers"].emplace_array();
  spec[has_sidecars ? "initContainers" : "containers"].as_array().push_back(sidecar);
  spec["initContainers"].as_array().push_back(
      Pod{.script = "ls /dev/davinci[0-9]"}.Container("init", has_sidecars ? 3 : 4));
  spec["containers"].as_array().push_back(pod.Container("second", 1));
  cluster().StartPod(manifest);
  const Words beside = cluster().ChipNodesIn("mixed", "sidecar");
  const auto all = UnorderedElementsAre("davinci1", "davinci3", "davinci4", "davinci6");
  EXPECT_THAT(beside + cluster().ChipNodesIn("mixed") + cluster().ChipNodesIn("mixed", "second"),
              all);
  EXPECT_THAT((has_sidecars ? beside : Words()) +
                  SplitList(absl::StrReplaceAll(cluster().Kubectl({"logs", "mixed", "-c", "init"}),
                                                {{"/dev/", ""}}),
                            '\n'),
              all);
  const std::string chips = "Ascend910-1,Ascend910-3,Ascend910-4,Ascend910-6";
  ASSERT_EVENTUALLY(AnnotationOf(cluster().GetPod("mixed"), "huawei.com/AscendReal"), chips);
  const std::string ids = AnnotationOf(cluster().GetPod("mixed"), "huawei.com/kltDev");
  EXPECT_THAT(SplitList(ids), SizeIs(4));
  if (Cluster::Since(19)) EXPECT_EQ(ids, chips) << "kubelet takes the preference";
  EXPECT_EQ(AnnotationOf(cluster().GetPod("mixed"), "predicate-time"), kServed);

  driver.Raise(0, kSeparating);
  ASSERT_EVENTUALLY(cluster().Allocatable(), 7);
  EXPECT_THAT(Rejection(Scheduled("thief", {4})),
              HasSubstr("Ascend910-4 is held by pod default/mixed"));
  EXPECT_THAT(Rejection(Scheduled("unlucky", {0})),
              HasSubstr("Ascend910-0 is not available: fault 80E3A201"));
  EXPECT_THAT(Rejection(Scheduled("lost", {9})),
              HasSubstr("NoNPUResource: this node has no \"Ascend910-9\""));
  EXPECT_THAT(Rejection({.name = "bare", .chips = 1, .node = kNodeName}),
              HasSubstr("not get valid pod"));

  // A force-deleted pod's chips go to its successor of the same name at once.
  cluster().Request("DELETE", fmt::format("{}/mixed?gracePeriodSeconds=0", kPods));
  // By its log, because an exec may reach the old container while that is being stopped.
  Pod successor = Scheduled("mixed", {4, 5});
  successor.script = "echo /dev/davinci[0-9]; " + successor.script;
  cluster().StartPod(successor);
  ASSERT_EVENTUALLY(cluster().Kubectl({"logs", "mixed"}), "/dev/davinci4 /dev/davinci5");

  // kubelet never lists an init container, yet its chip stays the pod's.
  Pod init_only = Scheduled("init-only", {7});
  init_only.chips = 0;
  manifest = init_only.Manifest();
  manifest.at("spec").as_object()["initContainers"].emplace_array().push_back(
      Pod{.script = "ls /dev/davinci[0-9]"}.Container("init", 1));
  cluster().StartPod(manifest);
  EXPECT_EQ(cluster().Kubectl({"logs", "init-only", "-c", "init"}), "/dev/davinci7");
  EXPECT_THAT(Rejection(Scheduled("too-early", {7})), HasSubstr("held by pod default/init-only"));

  // A finished pod's chip is free although the pod is still there.
  Pod brief = Scheduled("brief", {2});
  brief.script = "true";
  cluster().CreatePod(brief.Manifest());
  ASSERT_EVENTUALLY(TextAt(cluster().GetPod("brief"), "status", "phase"), "Succeeded");
  ASSERT_EVENTUALLY(cluster().NpudHttp("/metrics"),
                    HasSubstr(R"(npud_chip_state{chip="2",state="free"} 1)"));
  cluster().StartPod(Scheduled("heir", {2}));
  EXPECT_THAT(cluster().ChipNodesIn("heir"), ElementsAre("davinci2"));

  cluster().DeletePods();
  driver.Clear(0, kSeparating);
  ASSERT_EVENTUALLY(cluster().Allocatable(), 8);
  cluster().StartPod({.name = "whole-node", .chips = 8, .node = kNodeName});
  EXPECT_THAT(cluster().ChipNodesIn("whole-node"), SizeIs(8));
}

// Deals all 16 chips to pods of mixed sizes, in an order unrelated to their chips and times.
std::vector<Pod> ShuffledBurst(int first_number, std::mt19937& random) {
  std::vector<int> chips(16);
  std::iota(chips.begin(), chips.end(), 0);
  std::ranges::shuffle(chips, random);
  std::vector<Pod> pods;
  for (auto next = chips.begin(); next != chips.end();) {
    const auto size =
        std::min<ptrdiff_t>(std::array{1, 1, 1, 1, 2, 2, 4}.at(random() % 7), chips.end() - next);
    pods.push_back(Scheduled(fmt::format("burst-{}", first_number++), {next, next + size}));
    pods.back().script = "cd /dev; echo davinci[0-9]* >termination-log";
    next += size;
  }
  std::ranges::shuffle(pods, random);
  return pods;
}

// False if kubelet rejected the pod. A burst's annotations are disjoint, so no chip is held twice
// if every pod has exactly its own.
bool ExpectItsOwnChips(const Json& pod) {
  if (TextAt(pod, "status", "phase") == "Failed") {
    const std::string reason = TextAt(pod, "status", "message");
    // An older kubelet goes on listing a pod that it rejected while the plugin was down.
    if (Cluster::Since(34) || !Value(reason, HasSubstr("not get valid pod: both")))
      EXPECT_THAT(reason, Not(AnyOf(HasSubstr("held by"), HasSubstr("not get valid pod"))));
    EXPECT_THAT(ItemsAt(pod, "status", "containerStatuses"), IsEmpty());
    return false;
  }
  const std::string seen =
      TextAt(ItemsAt(pod, "status", "containerStatuses").at(0), "state", "terminated", "message");
  EXPECT_THAT(SplitList(absl::StrReplaceAll(seen, {{"davinci", "Ascend910-"}}), ' '),
              UnorderedElementsAreArray(SplitList(AnnotationOf(pod, kAscend910))))
      << TextAt(pod, "metadata", "name");
  return true;
}

TEST_F(VolcanoMode, TwoHundredPodsInShuffledBurstsGetTheirOwnChipsWhileServicesAreKilled) {
  cluster().Install("910b-16", kVolcano);
  std::mt19937 random(GTEST_FLAG_GET(random_seed));
  int served = 0;
  int rejected = 0;
  while (served + rejected < 200) {
    cluster().AwaitNpud();
    ASSERT_EVENTUALLY(cluster().Allocatable(), 16);
    const std::vector<Pod> burst = ShuffledBurst(served + rejected, random);
    JsonArray manifests;
    for (const Pod& pod : burst) {
      Json manifest = pod.Manifest();
      manifest.at("spec").as_object()["hostNetwork"] = true;  // only to start quicker
      manifests.push_back(manifest);
    }
    const Path file = cluster().dir() / "burst.json";
    ASSERT_THAT(
        ReplaceFile(file, ToJson({{"apiVersion", "v1"}, {"kind", "List"}, {"items", manifests}})),
        IsOk());
    Process creation(
        cluster().OnNode() + Words{"kubectl", "create", "--validate=false", "-f", file},
        "/dev/null");
    Pass(Duration(random() % 300));
    cluster().KillService(random() % 2 == 0 ? "plugin" : "sync");
    ASSERT_EQ(creation.Wait(), 0);

    JsonArray pods;
    ASSERT_TRUE(WaitUntil([&] {
      pods = ItemsAt(cluster().Get(kPods), "items");
      return std::ranges::all_of(pods, [](const Json& pod) {
        return Value(TextAt(pod, "status", "phase"), AnyOf("Succeeded", "Failed"));
      });
    }));
    ASSERT_THAT(pods, SizeIs(burst.size()));
    for (const Json& pod : pods) ++(ExpectItsOwnChips(pod) ? served : rejected);
    cluster().DeletePods();
  }
  fmt::print("{} pods got their chips; kubelet rejected {} while the plugin was down\n", served,
             rejected);
  EXPECT_GT(served, rejected);
  ASSERT_EVENTUALLY(cluster().NpudHttp("/metrics"),
                    AllOf(HasSubstr("npud_chip_state"), Not(HasSubstr("npud_chip_holder_info"))));
}

// What the real kubelet cannot be made to do on demand, with the real API server and sync service.
class VolcanoModeStaged : public ClusterTest {
 protected:
  void Start() {
    suite = std::make_unique<Suite>("910b", &cluster());
    suite->Start("allocation: {volcano: true}");
  }

  std::string Create(const std::string& name, const std::vector<int>& chips) const {
    const std::string unique = suite->node_name() + "-" + name;
    cluster().CreatePod(Scheduled(unique, chips, suite->node_name()).Manifest());
    return unique;
  }

  static void MarkAdmitted(const std::string& pod) {
    cluster().Request("PATCH", fmt::format("{}/{}/status", kPods, pod),
                      JsonObject{{"status", JsonObject{{"startTime", "2027-01-01T00:00:00Z"}}}});
  }

  void TearDown() override {
    if (suite)
      cluster().Request("DELETE",
                        fmt::format("{}?gracePeriodSeconds=0&fieldSelector=spec.nodeName={}", kPods,
                                    suite->node_name()));
  }

  std::unique_ptr<Suite> suite;
};

TEST_F(VolcanoModeStaged, PodsAreAdmittedInEveryOrder) {
  Start();
  const std::vector<std::vector<int>> choices = {{7}, {2}, {0, 5}, {1, 3, 4, 6}};
  std::array order = {0, 1, 2, 3};
  int round = 0;
  do {
    Words names;
    for (const auto& chips : choices)
      names.push_back(Create(fmt::format("{}-{}", round, names.size()), chips));
    suite->kubelet.ThrottleNext(++round % 3);
    for (const int index : order) {
      Words expected;
      for (const int chip : choices[index]) expected.push_back(fmt::format("davinci{}", chip));
      const auto setup = suite->kubelet.Admit(names[index], static_cast<int>(expected.size()));
      ASSERT_THAT(setup, IsOk());
      EXPECT_EQ(ChipNodes(*setup), expected);
    }
    for (const std::string& name : names) suite->kubelet.Remove(name);
    TearDown();
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(VolcanoModeStaged, AnOverruledPreferenceIsMappedDurablyAndHealthFollowsTheRealChip) {
  Start();
  const std::string pod = Create("remapped", {4});
  EXPECT_THAT(ChipNodes(suite->kubelet.Admit(pod, 1, kAscend910, {"Ascend910-1"}).value()),
              ElementsAre("davinci4"));
  suite->Crash();
  suite->Start("allocation: {volcano: true}");

  suite->driver.Raise(4, kSeparating);
  ASSERT_EVENTUALLY(suite->kubelet.Unhealthy(), ElementsAre("Ascend910-1"));
  suite->driver.Clear(4, kSeparating);
  ASSERT_EVENTUALLY(suite->kubelet.Unhealthy(), IsEmpty());
  EXPECT_THAT(suite->kubelet.Admit(Create("thief", {4}), 1),
              FailsWith("Ascend910-4 is held by pod default/" + pod));
  EXPECT_THAT(ChipNodes(suite->kubelet.Admit(Create("next", {1}), 1).value()),
              ElementsAre("davinci1"));
  ASSERT_EVENTUALLY(AnnotationOf(cluster().GetPod(pod), "huawei.com/kltDev"), "Ascend910-1");
}

TEST_F(VolcanoModeStaged, APodThatUpstreamAllocatedKeepsItsRealChips) {
  suite = std::make_unique<Suite>("910b", &cluster());
  Pod pod = Scheduled("inherited", {4, 5}, suite->node_name());
  pod.annotations["predicate-time"] = kServed;
  pod.annotations["huawei.com/kltDev"] = "Ascend910-3,Ascend910-4";
  pod.annotations["huawei.com/AscendReal"] = "Ascend910-4,Ascend910-5";
  cluster().CreatePod(pod.Manifest());
  MarkAdmitted(pod.name);
  suite->kubelet.List(pod.name);
  suite->kubelet.Record(pod.name, {"Ascend910-3", "Ascend910-4"});
  suite->Start("allocation: {volcano: true}");

  EXPECT_THAT(suite->kubelet.Admit(Create("thief", {5}), 1),
              FailsWith("held by pod default/inherited"));
  EXPECT_THAT(ChipNodes(suite->kubelet.Admit(Create("next", {3}), 1).value()),
              ElementsAre("davinci3"));
}

TEST_F(VolcanoModeStaged, ALatePodIsWaitedForAndAnUnclearOneIsNeverGuessed) {
  Start();
  const Handle late = TestLoop().After(50ms, [&] { Create("late", {6}); });
  EXPECT_THAT(ChipNodes(suite->kubelet.Admit(suite->node_name() + "-late", 1).value()),
              ElementsAre("davinci6"));

  suite->kubelet.List(Create("twin", {1}));
  EXPECT_THAT(suite->kubelet.Admit(Create("other-twin", {2}), 1),
              FailsWith("not get valid pod: both"));
}

TEST_F(VolcanoModeStaged, AllocateNeedsNoApiServerAndTheMarkerFollowsWhenItIsBack) {
  Start();
  const std::string pod = Create("cut-off", {3});
  const std::string later = Create("later", {5});
  // The watch is in order, so once the later pod has been served the first is known too.
  ASSERT_THAT(suite->kubelet.Admit(later, 1), IsOk());
  cluster().Control("stop", "apiserver", "KILL");
  const auto setup = suite->kubelet.Admit(pod, 1);
  cluster().Control("start", "apiserver");
  ASSERT_THAT(setup, IsOk());
  EXPECT_THAT(ChipNodes(*setup), ElementsAre("davinci3"));
  ASSERT_EVENTUALLY(AnnotationOf(cluster().GetPod(pod), "predicate-time"), kServed);
}

TEST_F(VolcanoMode, OnA5APodGetsTheChipThatHasItsLogicIdSinceTheLastBoot) {
  Suite suite("a5-card", &cluster());
  const auto boot_with = [&](const std::string& chips) {
    const Path file = suite.root.Write("node.yaml",
                                       "{family: a5, chip_name: Ascend950PR, ai_cores: 32, board: "
                                       "0x1A, mainboard: 0x68, chips: [" +
                                           chips + "]}");
    suite.driver = sim::Simulator::Install(suite.root.path(), file);
    suite.Start("allocation: {volcano: true}");
  };
  boot_with("{physical: 0, logic: 0}, {physical: 1, logic: 1}, {physical: 2, logic: 2}");
  ASSERT_EQ(suite.Cli({"release", "0"}).status, 0);  // answers once all is on disk
  suite.Crash();
  boot_with("{physical: 0, logic: 0}, {physical: 2, logic: 1}");

  Pod pod = Scheduled("after-reboot", {1}, suite.node_name());
  pod.resource = "huawei.com/npu";
  pod.annotations.erase(kAscend910);
  pod.annotations[pod.resource] = "npu-1";
  cluster().CreatePod(pod.Manifest());
  ASSERT_THAT(suite.kubelet.Admit(pod.name, 1, pod.resource), IsOk());
  ASSERT_EVENTUALLY(TextAt(suite.Chip("npu-2"), "state"), "held");
  EXPECT_EQ(TextAt(suite.Chip("npu-1"), "reason"), "the driver does not list it");
}

}  // namespace
}  // namespace npud::e2e
