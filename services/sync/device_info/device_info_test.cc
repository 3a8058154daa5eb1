#include "services/sync/device_info/device_info.h"

#include <gmock/gmock.h>

#include "services/sync/shadow/differences.h"
#include "services/sync/device_info/isolation.h"
#include "services/sync/device_info/lingering_faults.h"
#include "services/sync/node/node_metadata.h"
#include "e2e/fixtures/test_node.h"

namespace npud::sync {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

Json Config(const TestNode& node, int64_t time = 1) {
  return *ParseJson(TextAt(DeviceInfoData(node.view, node.chips(), time), kDeviceInfoKey));
}

std::string Listed(const TestNode& node, const std::string& key) {
  return TextAt(Config(node), "DeviceInfo", "DeviceList", key);
}

TEST(DeviceInfo, HasTheCheckCodeThatClusterDComputes) {
  TestNode node(api::FAMILY_910B, 4);
  node.Raise(2, "40F84E00", api::LEVEL_RESTART);
  EXPECT_EQ(TextAt(Config(node, 1787000005), "CheckCode"),
            "dd07eb11d252615a5debe2c29d410021694a6de57bdcdb44cf39fbcc6f56f5d5");
  EXPECT_EQ(CheckCode(*ParseJson(R"({"DeviceList":{},"UpdateTime":0})")),
            "de66ee6ed1e7a46ba95255b4ea0de48d161dc047b75109471eb7b85d1ea230aa");
}

TEST(DeviceInfo, EveryFamilyUsesOnlyItsOwnKeys) {
  for (const FamilyTraits& traits : Families()) {
    const Json config = Config(TestNode(traits.family, 1));
    std::vector<std::string> keys;
    for (const auto& member : MembersAt(config, "DeviceInfo", "DeviceList")) {
      keys.emplace_back(member.key());
    }
    const std::string name = ResourceName(traits.type);
    std::vector<std::string> expected = {name, name + "-Fault", name + "-NetworkUnhealthy",
                                         name + "-Recovering", name + "-Unhealthy"};
    if (!traits.training) expected.erase(expected.begin() + 2);
    EXPECT_EQ(keys, expected);
  }
}

TEST(DeviceInfo, OnlyAFaultIsUnhealthy) {
  TestNode node(api::FAMILY_910B, 12);
  node.chip(0).set_withheld("the driver does not answer");
  node.chip(1).set_withheld("the driver does not answer");
  node.Hold(1);
  node.Raise(3, "AA", api::LEVEL_PRE_SEPARATE);
  node.Raise(4, "AA", api::LEVEL_PRE_SEPARATE);
  node.Hold(4);
  node.Raise(5, "81078603", api::LEVEL_SUB_HEALTH, /*network=*/true);
  EXPECT_EQ(Listed(node, "huawei.com/Ascend910"),
            "Ascend910-10,Ascend910-11,Ascend910-2,Ascend910-5,Ascend910-6,Ascend910-7,"
            "Ascend910-8,Ascend910-9");
  EXPECT_EQ(Listed(node, "huawei.com/Ascend910-Recovering"), "Ascend910-0");
  EXPECT_EQ(Listed(node, "huawei.com/Ascend910-Unhealthy"), "Ascend910-3");
  EXPECT_EQ(Listed(node, "huawei.com/Ascend910-NetworkUnhealthy"), "Ascend910-5");
  EXPECT_THAT(Listed(node, "huawei.com/Ascend910-Fault"),
              HasSubstr(R"("fault_type":"CardNetworkUnhealthy","npu_name":"Ascend910-5")"));
}

TEST(DeviceInfo, ASoftSharedChipIsFreeUntilAQuotaIsUsedUp) {
  TestNode node(api::FAMILY_910B, 3,
                "allocation: {volcano: true, shareCount: 100, softShareDirectory: /share}");
  node.Hold(0).mutable_soft_share()->set_core_percent(99);
  node.Hold(1).mutable_soft_share()->set_core_percent(50);
  node.Hold(1).mutable_soft_share()->set_core_percent(50);
  node.Hold(2).mutable_soft_share()->set_memory_megabytes(65536);
  EXPECT_EQ(Listed(node, "huawei.com/Ascend910"), "Ascend910-0");
}

TEST(DeviceInfo, ABadVnpuIsListedAsItsChip) {
  TestNode node(api::FAMILY_310P, 3);
  for (const int id : {0, 1}) node.chip(id).add_vnpus()->set_template_name("vir02");
  node.ListAgain();
  node.Raise(1, "AA", api::LEVEL_SEPARATE);
  EXPECT_EQ(Listed(node, "huawei.com/Ascend310P"), "Ascend310P-2");
  EXPECT_EQ(Listed(node, "huawei.com/Ascend310P-Unhealthy"), "Ascend310P-1");
}

TEST(DeviceInfo, CustomNamesAreWrittenAndReadBack) {
  TestNode node(api::FAMILY_910B, 3);
  node.UseCustomNames();
  node.Isolate(0);
  node.Isolate(1);
  EXPECT_EQ(Listed(node, "example.com/npu-Unhealthy"), "card-0,card-1");
  EXPECT_EQ(IsolatedList(node.view), "card-1,card-0") << "in the order of logic IDs";
  const api::RecordedIsolation recorded =
      RecordedIsolation(node.view.names, {{"data",
                                           {{kIsolatedKey, IsolatedList(node.view)},
                                            {kReasonsKey, ReasonsJson(node.view, node.chips())}}}});
  EXPECT_THAT(recorded.chips(), ElementsAre(0, 1));
  EXPECT_THAT(recorded.reasons_json(),
              HasSubstr(R"("Ascend910-1":[{"upgrade_time":0,"fault_code":"AutofillFaultCode",)"));
}

TEST(Differences, AreNotMadeByTimesOrUpstreamsKeys) {
  TestNode node(api::FAMILY_310, 2);
  node.Raise(1, "AA", api::LEVEL_SEPARATE);
  const JsonObject ours = DeviceInfoData(node.view, node.chips(), 1);
  const JsonObject list{
      {"huawei.com/Ascend310", "Ascend310-0"},
      {"huawei.com/Ascend310-Unhealthy", "Ascend310-1"},
      {"huawei.com/Ascend310P-Fault", R"([{"fault_type": "CardUnhealthy", "fault_code": "AA",
          "npu_name": "Ascend310-1", "fault_level": "SeparateNPU"}])"}};
  JsonObject config{{"DeviceInfo", JsonObject{{"DeviceList", list}, {"UpdateTime", 9}}},
                    {"SuperPodID", -2},
                    {"ServerIndex", -2}};
  EXPECT_THAT(Differences(ours, JsonObject{{kDeviceInfoKey, ToJson(config)}}), IsEmpty());
  config["ServerIndex"] = 4;
  EXPECT_THAT(Differences(ours, JsonObject{{kDeviceInfoKey, ToJson(config)}}),
              ElementsAre("ServerIndex: npud says -2, upstream says 4"));
  EXPECT_THAT(Differences(ours, nullptr), ElementsAre("upstream has published nothing"));
}

TEST(Isolation, EditsAreWhatDiffersFromTheListLastWritten) {
  const TestNode node(api::FAMILY_910B, 4);
  const auto edits = [&](const Json& list) {
    const JsonObject annotations{{kLastIsolatedAnnotation, "Ascend910-0,Ascend910-1"}};
    return IsolationEdits(node.view, {{"metadata", JsonObject{{"annotations", annotations}}},
                                      {"data", JsonObject{{kIsolatedKey, list}}}});
  };
  EXPECT_THAT(edits(" ascend910-1 ,\r\nASCEND910-0,\n"), IsEmpty());
  EXPECT_THAT(edits("\uFEFFAscend910-1\uFF0CAscend910-0;"), IsEmpty());
  EXPECT_THAT(edits("Ascend910-1 Ascend910-3,Ascend910-9,Ascend310-2"),
              ElementsAre(Pair(0, false), Pair(3, true)));
  EXPECT_THAT(edits(nullptr), IsEmpty()) << "a missing key releases nothing";
}

TEST(LingeringFaults, AFaultIsShownForAWhileAfterItBegan) {
  TestNode node(api::FAMILY_910B, 1);
  const api::Hardware healthy = node.view.hardware;
  node.Raise(0, "AA", api::LEVEL_RESTART);
  LingeringFaults faults(5s);
  const Instant start;
  faults.Note(node.view.hardware, start);
  faults.Note(node.view.hardware, start + 1s);
  faults.Note(healthy, start + 2s);
  EXPECT_EQ(faults.NextExpiry(start + 2s), start + 5s);
  EXPECT_EQ(faults.Show(healthy, start + 4s)[0].level(), api::LEVEL_RESTART);
  EXPECT_EQ(faults.Show(healthy, start + 5s)[0].level(), api::LEVEL_NORMAL);

  faults.Note(node.view.hardware, start + 10s);
  faults.Note(healthy, start + 20s);
  EXPECT_EQ(faults.Show(healthy, start + 20s)[0].level(), api::LEVEL_NORMAL);
}

TEST(NodeMetadata, DescribesAnA5Pod) {
  TestNode node(api::FAMILY_A5, 1);
  api::SuperPod& pod = *node.board().mutable_super_pod();
  pod.set_id(7);
  pod.set_server_index(3);
  pod.set_rack_id(2);
  pod.set_type(1);
  api::AddressLevel& level = *node.chip(0).add_address_levels();
  level.set_network("UB");
  level.set_net_type("TOPO_FILE_DESC");
  level.add_addresses()->add_ports("0/1");
  const Json patch = NodePatch(node.view, *ParseJson(R"({
      "metadata": {"labels": {"servertype": "Ascend910B-20"},
                   "annotations": {"huawei.com/Ascend910-Unhealthy": ""}},
      "status": {"addresses": [{"type": "InternalIP", "address": "192.0.2.1"}],
                 "capacity": {"huawei.com/Ascend910": "0", "huawei.com/npu": "0", "a/b": "0"}}})"),
                               0);
  EXPECT_EQ(At(patch, "metadata", "labels"), *ParseJson(R"({
      "accelerator": "huawei-npu", "servertype": "npu-20", "mind-cluster/npu-chip-memory": "64G",
      "huawei.com/topotree.superpodid": "7", "huawei.com/topotree.serverid": "3",
      "huawei.com/topotree.rackid": "2"})"));
  EXPECT_EQ(TextAt(patch, "metadata", "annotations", "baseDeviceInfos"),
            R"({"npu-0":{"DeviceID":0,"IP":"","SuperDeviceID":0,"levelList":[{"level":0,"info":)"
            R"({"UB":{"net_layer":0,"net_instance_id":"192.0.2.1","net_type":"TOPO_FILE_DESC",)"
            R"("net_attr":"","rank_addr_list":[{"addr_type":"","addr":"","ports":["0/1"],)"
            R"("plane_id":""}]}}}]}})");
  EXPECT_TRUE(
      MembersAt(patch, "metadata", "annotations").at("huawei.com/Ascend910-Unhealthy").is_null());
  EXPECT_EQ(ToJson(At(patch, "status", "allocatable")), R"({"huawei.com/Ascend910":null})");
  EXPECT_EQ(IntAt(Config(node), "RackID"), 2);
}

TEST(NodeMetadata, LabelsAreAlwaysValidAndAnOperatorsServerTypeStays) {
  TestNode node(api::FAMILY_310B, 1);
  node.board().set_chip_name("???");
  node.board().set_driver_version(" 24.1 (rc/3)\n");
  const Json patch =
      NodePatch(node.view, *ParseJson(R"({"metadata": {"labels": {"servertype": "soc"}}})"), 0);
  EXPECT_EQ(ToJson(At(patch, "metadata", "labels")),
            R"({"huawei.com/driver.version":"24.1--rc-3"})");
}

}  // namespace
}  // namespace npud::sync
