#include "services/sync/pods/pods.h"

#include "e2e/fixtures/scratch_dir.h"
#include "e2e/fixtures/status_matchers.h"
#include "protos/kubelet/pods_api.pb.h"
#include "services/sync/jobs/job_mirror.h"
#include "services/sync/pods/pod_annotations.h"
#include "services/sync/pods/pod_feed.h"
#include "e2e/fixtures/test_node.h"

namespace npud::sync {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

Json TwoContainerPod(const TestNode& node, const std::string& annotations = "") {
  const std::string limits =
      fmt::format(R"("resources": {{"limits": {{"cpu": "1", "{}": "1"}}}})",
                  node.view.names.PublicResource(ResourceName(node.view.traits().type)));
  return TrimPod(node.view.names, *ParseJson(fmt::format(R"({{
      "metadata": {{"namespace": "ns", "name": "train", "uid": "u", "annotations": {{{1}}}}},
      "spec": {{"initContainers": [{{"name": "side", "restartPolicy": "Always", {0}}}],
                "containers": [{{"name": "main", {0}}}]}}}})",
                                                         limits, annotations)));
}

TEST(Pods, AreCutDownAndGivenBuiltInNames) {
  TestNode node(api::FAMILY_910B, 2);
  node.UseCustomNames();
  const Json trimmed = TwoContainerPod(node, R"("example.com/npu": "card-1", "other": "x")");
  const api::Pod pod = DescribePod(node.view.names, trimmed).value();
  EXPECT_EQ(pod.annotations().size(), 1);
  EXPECT_EQ(pod.annotations().at("huawei.com/Ascend910"), "Ascend910-1");
  EXPECT_EQ(pod.containers(0).kind(), api::Container::SIDECAR);
  EXPECT_EQ(pod.containers(1).limits().size(), 1);
  EXPECT_EQ(pod.containers(1).limits().at("Ascend910"), 1);
  EXPECT_FALSE(DescribePod({}, TrimPod({}, *ParseJson(R"({"spec": {"containers": [{}]}})"))));
}

TEST(Pods, LoseTheirLargestAnnotationsPastTheLimit) {
  const TestNode node(api::FAMILY_910B, 2);
  const auto kept = [&](size_t size) {
    const Json pod = TwoContainerPod(
        node, fmt::format(R"("huawei.com/a": "{}", "huawei.com/b": "")", std::string(size, 'x')));
    return DescribePod({}, pod)->annotations();
  };
  EXPECT_EQ(kept(65536 - 24).size(), 2);
  EXPECT_EQ(kept(65536 - 23).size(), 1);
  EXPECT_TRUE(kept(65536 - 23).contains("huawei.com/b"));
}

TEST(Pods, FromKubeletAreValidTextWithAnyTime) {
  v1alpha1::CorePod encoded;
  (*encoded.mutable_metadata()->mutable_annotations())["huawei.com/a"] = "\xB5\n";
  encoded.mutable_status()->mutable_start_time()->set_seconds(INT64_MAX);
  const Json pod = DecodePod(encoded.SerializeAsString()).value();
  EXPECT_EQ(TextAt(pod, "metadata", "annotations", "huawei.com/a"), "\uFFFD\n");
  EXPECT_EQ(TextAt(pod, "status", "startTime"), "2106-02-07T06:28:15Z");
}

TEST(PodAnnotations, WaitForEveryContainerAndThenNameAllItsChips) {
  TestNode node(api::FAMILY_910B, 12);
  node.UseCustomNames();
  node.Hold(10, "side").set_scheduled(true);
  EXPECT_THAT(MissingAnnotations(node.view, TwoContainerPod(node), "ip"), IsEmpty());

  node.Hold(2);
  const Json missing = MissingAnnotations(node.view, TwoContainerPod(node), "ip");
  EXPECT_EQ(TextAt(missing, "huawei.com/AscendReal"), "card-10,card-2");
  EXPECT_EQ(TextAt(missing, "predicate-time"), "18446744073709551615");
  EXPECT_THAT(TextAt(missing, "example.com/config"),
              HasSubstr(R"([{"device_id":"2","device_ip":"-1","super_device_id":"0"},)"
                        R"({"device_id":"10",)"));
  const std::string written = ToJson(missing);
  EXPECT_THAT(MissingAnnotations(
                  node.view, TwoContainerPod(node, written.substr(1, written.size() - 2)), "ip"),
              IsEmpty());
}

TEST(PodAnnotations, AStaticVnpuGetsOnlyItsConfiguration) {
  TestNode node(api::FAMILY_910, 2);
  for (const char* container : {"side", "main"}) {
    api::Holding& holding = node.Hold(1, container);
    holding.set_type("Ascend910-2c");
    holding.mutable_devices(0)->set_vnpu_id(100);
  }
  const JsonObject missing = MissingAnnotations(node.view, TwoContainerPod(node), "ip");
  ASSERT_EQ(missing.size(), 1);
  EXPECT_THAT(TextAt(missing.begin()->value()),
              HasSubstr(R"("devices":[{"device_id":"1","device_ip":"127.0.0.1"}])"));
}

TEST(PodFeed, UsesTheBestSourceThatWorks) {
  struct Source : PodSource {
    explicit Source(Sink& slot) : sink(slot) {}
    ~Source() override { sink = nullptr; }
    void Refresh() override {}
    Sink& sink;
  };
  std::array<PodSource::Sink, 2> sinks;
  const auto choice = [&](int index) {
    return PodFeed::Choice{std::to_string(index), [&, index](PodSource::Sink sink) {
                             sinks.at(index) = std::move(sink);
                             return std::make_unique<Source>(sinks.at(index));
                           }};
  };
  Loop loop;
  PodFeed feed(loop, {choice(0), choice(1)}, [] {});
  EXPECT_FALSE(sinks[1]);
  sinks[0](absl::NotFoundError(""));
  sinks[1](std::vector<Json>(1));
  EXPECT_EQ(feed.source(), "1");

  std::optional<absl::Status> refreshed;
  feed.Refresh([&](const absl::Status& status) { refreshed = status; });
  sinks[1](absl::UnavailableError("down"));
  EXPECT_THAT(refreshed.value(), FailsWith("down"));
  EXPECT_EQ(feed.source(), "");
  EXPECT_EQ(feed.pods().size(), 1) << "a failure is not an empty node";

  sinks[0](std::vector<Json>(2));
  EXPECT_EQ(feed.source(), "0");
  EXPECT_FALSE(sinks[1]);
}

TEST(MirrorFiles, FollowsNothingThatAJobPlants) {
  const ScratchDir scratch;
  const Path victim = scratch.Write("host/reset.json", "precious");
  const Path folder = scratch / "job";
  create_directory_symlink(victim.parent_path(), folder);
  ASSERT_THAT(MirrorFiles(folder, {{"reset.json", "one"}}), IsOk());
  EXPECT_FALSE(is_symlink(folder));

  remove(folder / "reset.json");
  create_symlink(victim, folder / "reset.json");
  create_symlink(victim, folder / ".reset.json.new");
  create_directory_symlink(victim.parent_path(), folder / "gone");
  scratch.Write("job/restartType/a-folder");
  ASSERT_THAT(MirrorFiles(folder, {{"reset.json", "two"}, {"restartType", "x"}, {"gone", {}}}),
              IsOk());
  EXPECT_THAT(ReadFile(folder / "reset.json"), IsOkAndHolds("two"));
  EXPECT_THAT(ReadFile(folder / "restartType"), IsOkAndHolds("x"));
  EXPECT_THAT(ReadFile(victim), IsOkAndHolds("precious"));
  EXPECT_EQ(static_cast<int>(status(folder / "reset.json").permissions()), 0644);
  EXPECT_EQ(static_cast<int>(status(folder).permissions()) & 0722, 0700);
}

}  // namespace
}  // namespace npud::sync
