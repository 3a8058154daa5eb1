// The expected values are those that upstream's plugin wrote for the same node, but for times.
#include <fmt/format.h>
#include <openssl/sha.h>

#include "e2e/sync/fixture.h"

namespace npud::e2e {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Eq;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::MatchesRegex;
using testing::Not;

std::string Chips(std::initializer_list<int> ids) {
  return ids.size() == 0 ? "" : fmt::format("Ascend910-{}", fmt::join(ids, ",Ascend910-"));
}

// Spelt out, with none of the product's own printing.
std::string UpstreamConfig(const std::string& free, const std::string& unhealthy,
                           const std::string& faults, int64_t time) {
  const std::string info = fmt::format(
      R"({{"DeviceList":{{"huawei.com/Ascend910":"{}","huawei.com/Ascend910-Fault":"[{}]",)"
      R"("huawei.com/Ascend910-NetworkUnhealthy":"","huawei.com/Ascend910-Recovering":"",)"
      R"("huawei.com/Ascend910-Unhealthy":"{}"}},"UpdateTime":{}}})",
      free, faults, unhealthy, time);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(info.data()), info.size(), digest.data());
  return fmt::format(R"({{"DeviceInfo":{},"SuperPodID":-2,"ServerIndex":-2,"CheckCode":"{:02x}"}})",
                     info, fmt::join(digest, ""));
}

class Formats : public Sync {
 protected:
  // `code` and `level` describe the fault of the `unhealthy` chip, if there is one.
  void ExpectUpstreamsMap(const std::string& free, const std::string& unhealthy = "",
                          const std::string& code = "", const std::string& level = "") {
    const Json map = Map();
    const std::string text = TextAt(map, "data", "DeviceInfoCfg");
    const Json info = At(*ParseJson(text), "DeviceInfo");
    std::string faults;
    if (!code.empty()) {
      const Json entries = *ParseJson(TextAt(info, "DeviceList", "huawei.com/Ascend910-Fault"));
      faults = fmt::format(
          R"({{\"fault_type\":\"CardUnhealthy\",\"npu_name\":\"{0}\",)"
          R"(\"large_model_fault_level\":\"{1}\",\"fault_level\":\"{1}\",\"fault_handling\":\"{1}\",)"
          R"(\"fault_code\":\"{2}\",\"fault_time_and_level_map\":{{\"{2}\":)"
          R"({{\"fault_time\":{3},\"fault_level\":\"{1}\"}}}}}})",
          unhealthy, level, code,
          IntAt(ItemsAt(entries).at(0), "fault_time_and_level_map", code, "fault_time").value());
    }
    EXPECT_EQ(text, UpstreamConfig(free, unhealthy, faults, IntAt(info, "UpdateTime").value()));
    EXPECT_EQ(ToJson(At(map, "metadata", "labels")), R"({"mx-consumer-cim":"true"})");
    EXPECT_EQ(MembersAt(map, "data").size(), 4);
  }

  static Json AnnotationsOf(const std::string& pod) {
    return At(cluster().GetPod(pod), "metadata", "annotations");
  }
};

TEST_F(Formats, TheConfigMapNodeAndEventsAreUpstreams) {
  Start();
  ExpectUpstreamsMap(Chips({0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_EQ(Isolated(), "");
  EXPECT_EQ(TextAt(Map(), "data", "UpgradeFaultReason"), "{}");

  ASSERT_EVENTUALLY(TextAt(Node(), "metadata", "labels", "accelerator"), Not(IsEmpty()));
  const Json metadata = At(Node(), "metadata");
  EXPECT_EQ(At(metadata, "labels"), *ParseJson(R"({"stand-in": "true",
      "accelerator": "huawei-Ascend910", "huawei.com/driver.version": "25.0.0",
      "mind-cluster/npu-chip-memory": "64G", "node.kubernetes.io/npu.chip.name": "910B3",
      "servertype": "Ascend910B-20"})"));
  Words infos;
  for (int chip = 0; chip < 8; ++chip) {
    infos.push_back(
        fmt::format(R"("Ascend910-{0}":{{"IP":"192.0.2.1{0}","SuperDeviceID":0}})", chip));
  }
  JsonObject annotations = MembersAt(metadata, "annotations");
  annotations.erase("node.alpha.kubernetes.io/ttl");
  EXPECT_EQ(annotations,
            (JsonObject{{"baseDeviceInfos", fmt::format("{{{}}}", fmt::join(infos, ","))},
                        {"serverIndex", "-2"},
                        {"serverType", ""},
                        {"superPodID", "-2"}}));

  suite->driver.Raise(3, kSeparating);
  ASSERT_EVENTUALLY(Listed("-Unhealthy"), Eq("Ascend910-3"));
  ExpectUpstreamsMap(Chips({0, 1, 2, 4, 5, 6, 7}), "Ascend910-3", "80E3A201", "SeparateNPU");
  suite->driver.Clear(3, kSeparating);
  const auto event = [](const char* reason) {
    return MatchesRegex(fmt::format(
        "{0} 1 device fault, nodeName:scratch-[0-9]+, assertion:{0}, cardID:3, deviceID:0, "
        "faultCodes:80E3A201, faultLevelName:SeparateNPU, alarmRaisedTime:[-0-9]{{10}} [:0-9]{{8}}",
        reason));
  };
  ASSERT_EVENTUALLY(NodeEvents(), ElementsAre(event("Occur"), event("Recovery")));
  ASSERT_EVENTUALLY(Listed("-Unhealthy"), IsEmpty());
  EXPECT_THAT(suite->npud().Log(), Not(HasSubstr("API")));
}

TEST_F(Formats, AChipThatFaultsTwiceIsRecordedAsUpstreamRecordsIt) {
  Start();
  for (int round = 0; round < 2; ++round) {
    suite->driver.Raise(1, 0x80C98000);
    ASSERT_EVENTUALLY(NodeEvents(), Contains(HasSubstr(fmt::format("Occur {}", round + 1))));
    suite->driver.Clear(1, 0x80C98000);
    ASSERT_EVENTUALLY(NodeEvents(), Contains(HasSubstr(fmt::format("Recovery {}", round + 1))));
  }
  ASSERT_EVENTUALLY(Isolated(), Eq("Ascend910-1"));
  ExpectUpstreamsMap(Chips({0, 2, 3, 4, 5, 6, 7}), "Ascend910-1", "80C98000",
                     "ManuallySeparateNPU");
  EXPECT_THAT(
      TextAt(Map(), "data", "UpgradeFaultReason"),
      MatchesRegex(R"(\{"Ascend910-1":\[\{"upgrade_time":[0-9]{13},"fault_code":"80c98000",)"
                   R"("fault_level":"ManuallySeparateNPU","upgrade_type":"FaultFrequency"\}\]\})"));
}

TEST_F(Formats, AVolcanoPodGetsUpstreamsAnnotationsAndKeepsThem) {
  Start("allocation: {volcano: true}");
  const Json pod = Create({.name = "train-0",
                           .chips = 2,
                           .annotations = {{kAscend910, Chips({4, 5})}, {"predicate-time", "17"}}});
  ASSERT_THAT(suite->kubelet.Admit("train-0", 2, kAscend910, {"Ascend910-3", "Ascend910-4"}),
              IsOk());
  const Json expected = JsonObject{
      {"ascend.kubectl.kubernetes.io/ascend-910-configuration",
       fmt::format(
           R"({{"pod_name":"train-0","server_id":"{}","host_ip":"192.0.2.1","super_pod_id":-2,)"
           R"("devices":[{{"device_id":"4","device_ip":"192.0.2.14","super_device_id":"0"}},)"
           R"({{"device_id":"5","device_ip":"192.0.2.15","super_device_id":"0"}}],)"
           R"("rack_id":0,"server_index":"-2","server_ip":"192.0.2.1"}})",
           TextAt(pod, "metadata", "uid"))},
      {kAscend910, Chips({4, 5})},
      {"huawei.com/AscendReal", Chips({4, 5})},
      {"huawei.com/kltDev", Chips({3, 4})},
      {"predicate-time", "18446744073709551615"}};
  ASSERT_EVENTUALLY(AnnotationsOf("train-0"), Eq(expected));
  ASSERT_EVENTUALLY(Listed(""), Eq(Chips({0, 1, 2, 3, 6, 7})));
  ExpectUpstreamsMap(Chips({0, 1, 2, 3, 6, 7}));

  cluster().Request("PATCH", std::string(kPods) + "/train-0", *ParseJson(R"({"metadata":
      {"annotations": {"predicate-time": "18", "huawei.com/AscendReal": null}}})"));
  ASSERT_EVENTUALLY(AnnotationsOf("train-0"), Eq(expected));
}

TEST_F(Formats, CustomNamesReachThePodAndTheConfigMap) {
  Prepare();
  suite->root.Write("usr/local/deviceNameCustomization.json", R"([{"ResourceType": "Ascend910",
      "DevicePublicType": "example.com/npu", "DevicePublicNamePre": "card-",
      "PodConfigurationName": "example.com/configuration"}])");
  Start("allocation: {volcano: true}");
  Create({.name = "train",
          .chips = 1,
          .resource = "example.com/npu",
          .annotations = {{"example.com/npu", "card-6"}, {"predicate-time", "17"}}});
  ASSERT_THAT(suite->kubelet.Admit("train", 1, "example.com/npu"), IsOk());
  ASSERT_EVENTUALLY(TextAt(AnnotationsOf("train"), "huawei.com/AscendReal"), Eq("card-6"));
  EXPECT_THAT(TextAt(AnnotationsOf("train"), "example.com/configuration"), HasSubstr("192.0.2.16"));
  SetIsolated("card-0");
  ASSERT_EVENTUALLY(TextAt(Config(), "DeviceInfo", "DeviceList", "example.com/npu"),
                    Eq("card-1,card-2,card-3,card-4,card-5,card-7"));
}

TEST_F(Formats, AnA5NodePublishesItsAddressLevelsAndDropsAStaleResource) {
  Prepare("a5");
  cluster().Request(
      "PATCH", "/api/v1/nodes/" + suite->node_name() + "/status",
      *ParseJson(R"({"status": {"capacity": {"huawei.com/Ascend910": "0", "cpu": "1"}}})"));
  Start();
  Create({.name = "train", .chips = 1, .resource = "huawei.com/npu"});
  ASSERT_THAT(suite->kubelet.Admit("train", 1, "huawei.com/npu", {"npu-0"}), IsOk());
  SetStatus("train", "Running");
  const auto levels = AllOf(HasSubstr(R"("levelList":[{"level":0,"info":{"UB":{"net_layer":0,)"
                                      R"("net_instance_id":"5_3","net_type":"TOPO_FILE_DESC")"),
                            HasSubstr(R"({"level":1,"info":{"UB":)"));
  ASSERT_EVENTUALLY(TextAt(Node(), "metadata", "annotations", "baseDeviceInfos"),
                    AllOf(HasSubstr(R"({"npu-0":{"DeviceID":3,"IP":"")"), levels));
  ASSERT_EVENTUALLY(
      TextAt(AnnotationsOf("train"), "ascend.kubectl.kubernetes.io/ascend-npu-configuration"),
      AllOf(HasSubstr(R"("rack_id":9)"), levels));
  EXPECT_EQ(ToJson(At(Node(), "status", "capacity")), R"({"cpu":"1"})");
}

// On the real kubelet, with the chart's own pod.
TEST_F(Formats, AFaultShowsOnThePodThatHasTheChipAndOnTheNode) {
  const auto describe = [](const Words& what) {
    return cluster().Kubectl(Words{"describe"} + what);
  };
  const auto condition = [] {
    return cluster().Kubectl(
        {"get", "node", kNodeName, "-o",
         R"(jsonpath={.status.conditions[?(@.type=="NPUFault")]['status','message']})"});
  };
  cluster().StartPod({.name = "plain", .chips = 1});
  ASSERT_EVENTUALLY(TextAt(AnnotationsOf("plain"), "huawei.com/AscendReal"), Not(IsEmpty()));
  const std::string chip = TextAt(AnnotationsOf("plain"), "huawei.com/AscendReal");
  const int id = chip.back() - '0';
  EXPECT_THAT(cluster().ChipNodesIn("plain"), ElementsAre("davinci" + std::to_string(id)));
  EXPECT_EQ(TextAt(AnnotationsOf("plain"), "huawei.com/kltDev"), chip);

  sim::Simulator driver(cluster().root());
  driver.Raise(id, kSeparating);
  ASSERT_EVENTUALLY(describe({"pod", "plain"}),
                    HasSubstr(chip + " raised fault 80E3A201 (SeparateNPU) at 20"));
  EXPECT_THAT(describe({"pod", "-n", "kube-system", cluster().NpudPod()}),
              HasSubstr("assertion:Occur"));
  ASSERT_EVENTUALLY(condition(), Eq("True " + chip + ": fault 80E3A201 (SeparateNPU)"));
  driver.Clear(id, kSeparating);
  ASSERT_EVENTUALLY(condition(), Eq("False no chip has a fault"));
  ASSERT_EVENTUALLY(describe({"pod", "plain"}), HasSubstr("NPURecovered"));
  cluster().DeletePods();
}

}  // namespace
}  // namespace npud::e2e
