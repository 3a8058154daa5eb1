#include "services/sync/node/node_metadata.h"

#include <gmock/gmock.h>

#include "e2e/fixtures/test_node.h"

namespace npud::sync {
namespace {

using testing::IsEmpty;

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
  const Json patch = NodePatch(node.state, *ParseJson(R"({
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
}

TEST(NodeMetadata, LabelsAreAlwaysValidAndAnOperatorsServerTypeStays) {
  TestNode node(api::FAMILY_310B, 1);
  node.board().set_chip_name("???");
  node.board().set_driver_version(" 24.1 (rc/3)\n");
  const Json patch =
      NodePatch(node.state, *ParseJson(R"({"metadata": {"labels": {"servertype": "soc"}}})"), 0);
  EXPECT_EQ(ToJson(At(patch, "metadata", "labels")),
            R"({"huawei.com/driver.version":"24.1--rc-3"})");
}

TEST(ResetInfo, ListsTheChipsThatNeedHelpAndIsPatchedOnlyOnChange) {
  TestNode node(api::FAMILY_A3, 2, "faults: {hotReset: offline}");
  node.chip(1).set_reset_help(api::RESET_HELP_THIRD_PARTY);
  node.chip(1).set_brother_card_id(4);
  const JsonObject stored = NodePatch(node.state, JsonObject(), 0);
  EXPECT_EQ(TextAt(stored, "metadata", "annotations", "ResetInfo"),
            R"({"ThirdPartyResetDevs":[{"CardId":0,"DeviceId":0,"AssociatedCardId":4,"PhyID":1,)"
            R"("LogicID":0}],"ManualResetDevs":[]})");
  EXPECT_THAT(NodePatch(node.state, stored, 0), IsEmpty());
}

}  // namespace
}  // namespace npud::sync
