// Switches, DPUs, readmission, resets and online recovery, as the cluster sees them.
#include <gmock/gmock.h>

#include "services/sync/device_info/device_info.h"
#include "services/sync/events/events.h"
#include "services/sync/node/node_metadata.h"
#include "services/sync/node/readmission.h"
#include "services/sync/jobs/reset_config.h"
#include "e2e/fixtures/test_node.h"

namespace npud::sync {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

Json DeviceListOf(const TestNode& node) {
  const Json data = DeviceInfoData(node.view, node.chips(), 7);
  return At(*ParseJson(TextAt(data, kDeviceInfoKey)), "DeviceInfo", "DeviceList");
}

TEST(SwitchInfo, HasEachFaultAndTheNodesStatus) {
  TestNode node(api::FAMILY_A3, 2);
  api::Switches& switches = *node.view.hardware.mutable_switches();
  EXPECT_EQ(TextAt(DeviceInfoData(node.view, node.chips(), 7), "SwitchInfoCfg"),
            R"({"FaultCode":[],"FaultLevel":"","UpdateTime":7,"NodeStatus":"Healthy",)"
            R"("FaultTimeAndLevelMap":{}})");
  api::SwitchFault& fault = *switches.add_faults();
  fault.set_code("[0x1,2,npu,na]");
  fault.set_level(api::LEVEL_SEPARATE);
  fault.set_since_ms(5);
  fault.set_event_type(1);
  fault.set_peer_device(1);
  fault.set_switch_chip(3);
  fault.set_port(17);
  switches.set_level(api::LEVEL_SEPARATE);
  EXPECT_EQ(TextAt(DeviceInfoData(node.view, node.chips(), 7), "SwitchInfoCfg"),
            R"({"FaultCode":["{\"EventType\":1,\"AssembledFaultCode\":\"[0x1,2,npu,na]\",)"
            R"(\"PeerPortDevice\":1,\"PeerPortId\":0,\"SwitchChipId\":3,\"SwitchPortId\":17,)"
            R"(\"Severity\":0,\"Assertion\":1,\"AlarmRaisedTime\":5}"],"FaultLevel":"Separate",)"
            R"("UpdateTime":7,"NodeStatus":"UnHealthy","FaultTimeAndLevelMap":)"
            R"({"[0x1,2,npu,na]_3_17":{"fault_time":5,"fault_level":"Separate"}}})");
}

TEST(DpuInfo, OneDpuDownIsAnEntryAndAllDownAList) {
  TestNode node(api::FAMILY_A5, 2);
  api::Dpus& dpus = *node.view.hardware.mutable_dpus();
  dpus.set_bus_type("ub");
  for (const char* name : {"a", "b"}) dpus.add_interfaces()->set_name(name);
  dpus.mutable_interfaces(0)->set_state("down");
  dpus.mutable_interfaces(0)->add_chips(0);
  dpus.mutable_interfaces(0)->add_chips(1);
  dpus.mutable_interfaces(1)->set_state("up");
  dpus.mutable_interfaces(1)->add_chips(1);
  const Json list = DeviceListOf(node);
  EXPECT_EQ(TextAt(list, "huawei.com/npu-DPUUnhealthy"), "npu-0");
  EXPECT_EQ(TextAt(list, "huawei.com/npu"), "npu-0,npu-1");
  EXPECT_THAT(TextAt(list, "huawei.com/npu-Fault"),
              testing::StartsWith(R"([{"fault_type":"DpuSubhealthy","npu_name":"npu-1",)"));
  EXPECT_EQ(
      TextAt(DeviceInfoData(node.view, node.chips(), 7), "DpuInfoCfg"),
      R"({"BusType":"ub","DPUList":[{"Name":"a","Operstate":"down","DeviceID":"","VendorID":""},)"
      R"({"Name":"b","Operstate":"up","DeviceID":"","VendorID":""}],)"
      R"("NpuToDpusMap":{"0":["a"],"1":["a","b"]},"UpdateTime":7})");
}

TEST(Readmission, OnlyAChipThatWasTakenOffItsLabelIsReadmitted) {
  TestNode node(api::FAMILY_910B, 8);
  node.chip(1).set_awaits_readmission(true);
  node.chip(5).set_awaits_readmission(true);
  node.chip(2).set_network_awaits_readmission(true);
  EXPECT_EQ(TextAt(DeviceListOf(node), "huawei.com/Ascend910-NetworkUnhealthy"), "Ascend910-2");
  EXPECT_THAT(Readmissions(node.view, JsonObject()), IsEmpty()) << "nothing was written yet";

  JsonObject stored = NodePatch(node.view, JsonObject(), 0);
  JsonObject& labels = stored["metadata"].as_object()["labels"].as_object();
  EXPECT_EQ(labels["huawei.com/Ascend910-Recover"], "1.5");
  EXPECT_THAT(Readmissions(node.view, stored), IsEmpty());
  labels["huawei.com/Ascend910-Recover"] = "5";
  labels.erase("huawei.com/Ascend910-NetworkRecover");
  EXPECT_THAT(Readmissions(node.view, stored),
              ElementsAre(Pair(1, api::ReleaseRequest::READMIT_CHIP),
                          Pair(2, api::ReleaseRequest::READMIT_NETWORK)));
}

TEST(ResetInfo, ListsTheChipsThatNeedHelpAndIsPatchedOnlyOnChange) {
  TestNode node(api::FAMILY_A3, 2, "faults: {hotReset: offline}");
  node.chip(1).set_reset_help(api::RESET_HELP_THIRD_PARTY);
  node.chip(1).set_brother_card_id(4);
  const JsonObject stored = NodePatch(node.view, JsonObject(), 0);
  EXPECT_EQ(TextAt(stored, "metadata", "annotations", "ResetInfo"),
            R"({"ThirdPartyResetDevs":[{"CardId":0,"DeviceId":0,"AssociatedCardId":4,"PhyID":1,)"
            R"("LogicID":0}],"ManualResetDevs":[]})");
  EXPECT_THAT(NodePatch(node.view, stored, 0), IsEmpty());
}

TEST(NoticeEvents, EachIsRecordedOnceUnlessThePolicyWantsNone) {
  TestNode node(api::FAMILY_910B, 2);
  for (const auto kind :
       {api::Notice::RESET_STARTED, api::Notice::RESET_FAILED, api::Notice::RESET_COMPLETED}) {
    api::Notice& notice = *node.view.hardware.add_notices();
    notice.set_number(node.view.hardware.notices_size());
    notice.set_kind(kind);
    notice.add_reset_logic_ids(0);
    notice.add_reset_logic_ids(1);
    notice.set_resets_left(2);
    notice.set_quiet(kind == api::Notice::RESET_COMPLETED);
  }
  Announced announced;
  const std::vector<kube::Event> events = NoticeEvents(node.view, announced);
  ASSERT_EQ(events.size(), 2);
  EXPECT_THAT(
      events[0].message,
      HasSubstr("hot reset start, nodeName:n, ringDevs:0,1, faultDev:1, tokensLeft:2, time:"));
  EXPECT_EQ(events[1].reason, "HotResetFailed");
  EXPECT_THAT(NoticeEvents(node.view, announced), IsEmpty());
}

class ResetConfig : public testing::Test {
 protected:
  ResetConfig() {
    recovery_.set_token("t1");
    recovery_.set_status("unrecovered");
    recovery_.set_policy("reset");
    recovery_.set_initial_policy("reset");
    recovery_.add_ranks()->set_id(8);
    recovery_.mutable_ranks(0)->add_codes("40F84E00");
  }

  ResetConfigStep Step(const std::string& node = "n") {
    ResetConfigStep step = NextResetConfig(map_, recovery_, node, 1767225600);
    if (!step.update.is_null()) map_ = step.update;
    return step;
  }

  std::string ResetJson() const { return TextAt(map_, "data", "reset.json"); }

  api::JobRecovery recovery_;
  Json map_ =
      JsonObject{{"data", JsonObject{{"reset.json", R"({"RetryTime":0})"}, {"own", "kept"}}}};
};

TEST_F(ResetConfig, ARecoveryCountsAsOneRetryHoweverOftenItIsWritten) {
  EXPECT_TRUE(Step().starts);
  EXPECT_EQ(ResetJson(),
            R"({"RankList":[{"RankId":8,"LogicId":0,"Status":"unrecovered","Policy":"reset",)"
            R"("InitialPolicy":"reset","ErrorCode":[],"ErrorCodeHex":"40F84E00"}],)"
            R"("UpdateTime":1767225600,"RetryTime":1,"FaultFlushing":false,"GracefulExit":0,)"
            R"("RestartFaultProcess":false})");
  EXPECT_EQ(TextAt(map_, "data", "restartType"), "hotReset");
  EXPECT_EQ(TextAt(map_, "data", "own"), "kept");
  EXPECT_TRUE(Step().update.is_null());

  recovery_.set_status("recovered");
  EXPECT_EQ(Step().receipt.status(), "recovered");
  EXPECT_THAT(ResetJson(), HasSubstr(R"("RetryTime":1,)"));
}

TEST_F(ResetConfig, ASecondNodesFaultIsolatesTheJobForGood) {
  Step("other");
  recovery_.set_token("t2");
  EXPECT_EQ(Step().receipt.policy(), "isolate");
  EXPECT_FALSE(AllowsRecovery(map_));

  recovery_.set_token("t1");
  recovery_.set_status("recovered");
  const ResetConfigStep late = Step("other");
  EXPECT_TRUE(late.update.is_null());
  EXPECT_EQ(late.receipt.status(), "failed");
}

TEST_F(ResetConfig, AMapThatIsGoneIsARefusal) {
  map_ = nullptr;
  const ResetConfigStep step = Step();
  EXPECT_TRUE(step.update.is_null());
  EXPECT_EQ(step.receipt.policy(), "isolate");
}

}  // namespace
}  // namespace npud::sync
