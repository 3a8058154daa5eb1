#include "services/sync/pods/pods.h"

#include <gmock/gmock.h>

#include "e2e/fixtures/test_node.h"
#include "protos/kubelet/pods_api.pb.h"
#include "services/sync/pods/pod_annotations.h"

namespace npud::sync {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

Json TwoContainerPod(const TestNode& node, const std::string& annotations = "") {
  const std::string limits =
      fmt::format(R"("resources": {{"limits": {{"cpu": "1", "{}": "1"}}}})",
                  node.state.names.PublicResource(ResourceName(node.state.traits().type)));
  return TrimPod(node.state.names, *ParseJson(fmt::format(R"({{
      "metadata": {{"namespace": "ns", "name": "train", "uid": "u", "annotations": {{{1}}}}},
      "spec": {{"initContainers": [{{"name": "side", "restartPolicy": "Always", {0}}}],
                "containers": [{{"name": "main", {0}}}]}}}})",
                                                          limits, annotations)));
}

TEST(Pods, AreCutDownAndGivenBuiltInNames) {
  TestNode node(api::FAMILY_910B, 2);
  node.UseCustomNames();
  const Json trimmed = TwoContainerPod(node, R"("example.com/npu": "card-1", "other": "x")");
  const api::Pod pod = DescribePod(node.state.names, trimmed).value();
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
  EXPECT_THAT(MissingAnnotations(node.state, TwoContainerPod(node), "ip"), IsEmpty());

  node.Hold(2);
  const Json missing = MissingAnnotations(node.state, TwoContainerPod(node), "ip");
  EXPECT_EQ(TextAt(missing, "huawei.com/AscendReal"), "card-10,card-2");
  EXPECT_EQ(TextAt(missing, "predicate-time"), "18446744073709551615");
  EXPECT_THAT(TextAt(missing, "example.com/config"),
              HasSubstr(R"([{"device_id":"2","device_ip":"-1","super_device_id":"0"},)"
                        R"({"device_id":"10",)"));
  const std::string written = ToJson(missing);
  EXPECT_THAT(MissingAnnotations(
                  node.state, TwoContainerPod(node, written.substr(1, written.size() - 2)), "ip"),
              IsEmpty());
}

TEST(PodAnnotations, AStaticVnpuGetsOnlyItsConfiguration) {
  TestNode node(api::FAMILY_910, 2);
  for (const char* container : {"side", "main"}) {
    api::Holding& holding = node.Hold(1, container);
    holding.set_type("Ascend910-2c");
    holding.mutable_devices(0)->set_vnpu_id(100);
  }
  const JsonObject missing = MissingAnnotations(node.state, TwoContainerPod(node), "ip");
  ASSERT_EQ(missing.size(), 1);
  EXPECT_THAT(TextAt(missing.begin()->value()),
              HasSubstr(R"("devices":[{"device_id":"1","device_ip":"127.0.0.1"}])"));
}

}  // namespace
}  // namespace npud::sync
