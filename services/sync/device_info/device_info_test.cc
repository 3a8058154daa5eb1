#include "services/sync/device_info/device_info.h"

#include <gmock/gmock.h>

#include "e2e/fixtures/test_node.h"
#include "services/sync/device_info/isolation.h"

namespace npud::sync {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Json Config(const TestNode& node, int64_t time = 1) {
  return *ParseJson(TextAt(DeviceInfoData(node.state, node.chips(), time), kDeviceInfoKey));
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
    if (!traits.has_network) expected.erase(expected.begin() + 2);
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
  EXPECT_EQ(IsolatedList(node.state), "card-1,card-0") << "in the order of logic IDs";
  const api::RecordedIsolation recorded = RecordedIsolation(
      node.state.names, {{"data",
                          {{kIsolatedKey, IsolatedList(node.state)},
                           {kReasonsKey, ReasonsJson(node.state, node.chips())}}}});
  EXPECT_THAT(recorded.chips(), ElementsAre(0, 1));
  EXPECT_THAT(recorded.reasons_json(),
              HasSubstr(R"("Ascend910-1":[{"upgrade_time":0,"fault_code":"AutofillFaultCode",)"));
}

TEST(DeviceInfo, ANetworkThatAwaitsReadmissionIsUnhealthy) {
  TestNode node(api::FAMILY_910B, 8);
  node.chip(1).set_awaits_readmission(true);
  node.chip(2).set_network_awaits_readmission(true);
  EXPECT_EQ(Listed(node, "huawei.com/Ascend910-NetworkUnhealthy"), "Ascend910-2");
}

TEST(DeviceInfo, ANodeInARackNamesIt) {
  TestNode node(api::FAMILY_A5, 1);
  node.board().mutable_super_pod()->set_rack_id(2);
  node.board().mutable_super_pod()->set_type(1);
  EXPECT_EQ(IntAt(Config(node), "RackID"), 2);
}

}  // namespace
}  // namespace npud::sync
