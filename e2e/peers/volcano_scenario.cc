// $VOLCANO_SCHEDULER is vc-scheduler with Ascend's plugin built in, under the name $VOLCANO_PLUGIN.
// $VOLCANO_CRDS is the folder of Volcano's custom resource definitions.
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "common/base/text.h"
#include "e2e/harness/scenario.h"

namespace npud::e2e {
namespace {

using namespace testing;

constexpr const char* kSchedulerSettings = R"(
actions: enqueue, allocate, backfill
tiers:
  - plugins: [{name: gang}, {name: "$PLUGIN"}]
  - plugins: [{name: predicates}, {name: proportion}, {name: nodeorder}]
configurations:
  - name: init-params
    arguments: {useClusterInfoManager: "false", presetVirtualDevice: "true", grace-over-time: "900"}
)";

class RealVolcano : public ClusterTest {
 protected:
  // Without Volcano's controllers, a job is a PodGroup and its pods. Returns the pod's chips.
  static Words RunJob(const std::string& name, int chips) {
    const JsonObject policy = {{"huawei.com/schedule_policy", "chip8-node8"}};
    cluster().Apply({{"apiVersion", "scheduling.volcano.sh/v1beta1"},
                     {"kind", "PodGroup"},
                     {"metadata", {{"name", name}, {"annotations", policy}}},
                     {"spec",
                      {{"minMember", 1},
                       {"queue", "default"},
                       {"minResources", JsonObject{{kAscend910, chips}}}}}});
    Json pod =
        Pod{.name = name, .chips = chips, .annotations = {{"scheduling.k8s.io/group-name", name}}}
            .Manifest();
    pod.at("spec").as_object()["schedulerName"] = "volcano";
    cluster().StartPod(pod);

    const auto annotation = [&](const char* key) {
      return TextAt(cluster().GetPod(name), "metadata", "annotations", key);
    };
    Await("the served marker",
          [&] { return annotation("predicate-time") == "18446744073709551615"; });
    const Words nodes = cluster().ChipNodesIn(name);
    EXPECT_THAT(SplitList(absl::StrReplaceAll(annotation(kAscend910), {{"Ascend910-", "davinci"}})),
                UnorderedElementsAreArray(nodes));
    return nodes;
  }
};

TEST_F(RealVolcano, SchedulesJobsAndSteersRoundAFaultyChip) {
  SKIP_IF_MISSING(Variable("VOLCANO_SCHEDULER").empty() ? "$VOLCANO_SCHEDULER is not set" : "");
  sim::Simulator driver = cluster().Install("910b", "settings: {allocation: {volcano: true}}");
  driver.Raise(1, kSeparating);
  ASSERT_EVENTUALLY(cluster().Allocatable(), 7);

  cluster().Kubectl({"create", "-f", Variable("VOLCANO_CRDS")});
  cluster().Kubectl({"wait", "--for=condition=established", "crd", "--all"});
  const Path settings = cluster().dir() / "volcano.yaml";
  ASSERT_THAT(ReplaceFile(settings, absl::StrReplaceAll(kSchedulerSettings,
                                                        {{"$PLUGIN", Variable("VOLCANO_PLUGIN")}})),
              IsOk());
  const Process scheduler(
      cluster().OnNode() + Words{Variable("VOLCANO_SCHEDULER"), "--kubeconfig",
                                 cluster().kubeconfig(), "--scheduler-conf", settings,
                                 "--leader-elect=false", "--cache-dumper=false"},
      "/dev/stderr");
  // The controllers would open the queue that the scheduler makes.
  ASSERT_EVENTUALLY(
      TextAt(cluster().Request("PATCH", "/apis/scheduling.volcano.sh/v1beta1/queues/default/status",
                               JsonObject{{"status", JsonObject{{"state", "Open"}}}}),
             "status", "state"),
      "Open");

  EXPECT_THAT(RunJob("first", 2), ElementsAre("davinci0", "davinci2"));
  EXPECT_THAT(RunJob("second", 4), ElementsAre("davinci3", "davinci4", "davinci5", "davinci6"));
  driver.Clear(1, kSeparating);
  EXPECT_THAT(RunJob("third", 2), ElementsAre("davinci1", "davinci7"));
}

}  // namespace
}  // namespace npud::e2e
