#include "services/sync/device_info/fabric_info.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace npud::sync {
namespace {

struct SwitchTexts {
  const char* level;
  const char* node_status;
};

SwitchTexts TextsFor(api::Level level) {
  if (level == api::LEVEL_NORMAL) return {"", "Healthy"};
  if (level == api::LEVEL_NOT_HANDLE) return {"NotHandle", "Healthy"};
  if (level == api::LEVEL_SUB_HEALTH) return {"SubHealthFault", "SubHealthy"};
  if (level == api::LEVEL_PRE_SEPARATE) return {"PreSeparate", "PreSeparate"};
  return {level == api::LEVEL_RESTART_REQUEST ? "RestartRequest" : "Separate", "UnHealthy"};
}

}  // namespace

std::string SwitchInfo(const api::Hardware& hardware, int64_t update_time) {
  if (!hardware.has_switches()) {
    return R"({"FaultCode":null,"FaultLevel":"","UpdateTime":0,"NodeStatus":"",)"
           R"("FaultTimeAndLevelMap":null})";
  }
  JsonArray codes;
  std::map<std::string, JsonObject> details;
  for (const api::SwitchFault& fault : hardware.switches().faults()) {
    codes.emplace_back(ToJson(JsonObject{{"EventType", fault.event_type()},
                                         {"AssembledFaultCode", fault.code()},
                                         {"PeerPortDevice", fault.peer_device()},
                                         {"PeerPortId", fault.peer_id()},
                                         {"SwitchChipId", fault.switch_chip()},
                                         {"SwitchPortId", fault.port()},
                                         {"Severity", fault.severity()},
                                         {"Assertion", 1},
                                         {"AlarmRaisedTime", fault.since_ms()}}));
    details[fmt::format("{}_{}_{}", fault.code(), fault.switch_chip(), fault.port())] = {
        {"fault_time", fault.since_ms()}, {"fault_level", TextsFor(fault.level()).level}};
  }
  const SwitchTexts texts = TextsFor(hardware.switches().level());
  return ToJson(JsonObject{{"FaultCode", std::move(codes)},
                           {"FaultLevel", texts.level},
                           {"UpdateTime", update_time},
                           {"NodeStatus", texts.node_status},
                           {"FaultTimeAndLevelMap", JsonObject(details.begin(), details.end())}});
}

std::string DpuInfo(const api::Dpus& dpus, int64_t update_time) {
  JsonArray list;
  std::map<std::string, JsonArray> by_chip;
  for (const api::Dpus::Interface& dpu : dpus.interfaces()) {
    list.push_back(JsonObject{{"Name", dpu.name()},
                              {"Operstate", dpu.state()},
                              {"DeviceID", dpu.device_id()},
                              {"VendorID", dpu.vendor_id()}});
    for (const int chip : dpu.chips()) {
      JsonArray& names = by_chip[std::to_string(chip % 8)];  // Its readers count within a node.
      if (std::ranges::count(names, Json(dpu.name())) == 0) names.emplace_back(dpu.name());
    }
  }
  return ToJson(JsonObject{{"BusType", dpus.bus_type()},
                           {"DPUList", std::move(list)},
                           {"NpuToDpusMap", JsonObject(by_chip.begin(), by_chip.end())},
                           {"UpdateTime", update_time}});
}

DpuHealth DpuHealthOf(const api::Dpus& dpus, int chip) {
  int up = 0;
  int down = 0;
  for (const api::Dpus::Interface& dpu : dpus.interfaces()) {
    if (std::ranges::count(dpu.chips(), chip) > 0) ++(dpu.state() == "up" ? up : down);
  }
  if (down == 0) return DpuHealth::kAllUp;
  return up == 0 ? DpuHealth::kAllDown : DpuHealth::kSomeDown;
}

}  // namespace npud::sync
