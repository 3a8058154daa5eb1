#include "services/sync/device_info/fabric_info.h"

#include <gmock/gmock.h>

#include "e2e/fixtures/test_node.h"
#include "services/sync/device_info/device_info.h"

namespace npud::sync {
namespace {

Json DeviceListOf(const TestNode& node) {
  const Json data = DeviceInfoData(node.state, node.chips(), 7);
  return At(*ParseJson(TextAt(data, kDeviceInfoKey)), "DeviceInfo", "DeviceList");
}

TEST(SwitchInfo, HasEachFaultAndTheNodesStatus) {
  TestNode node(api::FAMILY_A3, 2);
  api::Switches& switches = *node.state.hardware.mutable_switches();
  EXPECT_EQ(TextAt(DeviceInfoData(node.state, node.chips(), 7), "SwitchInfoCfg"),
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
  EXPECT_EQ(TextAt(DeviceInfoData(node.state, node.chips(), 7), "SwitchInfoCfg"),
            R"({"FaultCode":["{\"EventType\":1,\"AssembledFaultCode\":\"[0x1,2,npu,na]\",)"
            R"(\"PeerPortDevice\":1,\"PeerPortId\":0,\"SwitchChipId\":3,\"SwitchPortId\":17,)"
            R"(\"Severity\":0,\"Assertion\":1,\"AlarmRaisedTime\":5}"],"FaultLevel":"Separate",)"
            R"("UpdateTime":7,"NodeStatus":"UnHealthy","FaultTimeAndLevelMap":)"
            R"({"[0x1,2,npu,na]_3_17":{"fault_time":5,"fault_level":"Separate"}}})");
}

TEST(DpuInfo, OneDpuDownIsAnEntryAndAllDownAList) {
  TestNode node(api::FAMILY_A5, 2);
  api::Dpus& dpus = *node.state.hardware.mutable_dpus();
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
      TextAt(DeviceInfoData(node.state, node.chips(), 7), "DpuInfoCfg"),
      R"({"BusType":"ub","DPUList":[{"Name":"a","Operstate":"down","DeviceID":"","VendorID":""},)"
      R"({"Name":"b","Operstate":"up","DeviceID":"","VendorID":""}],)"
      R"("NpuToDpusMap":{"0":["a"],"1":["a","b"]},"UpdateTime":7})");
}

}  // namespace
}  // namespace npud::sync
