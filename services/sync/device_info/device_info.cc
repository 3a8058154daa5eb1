#include "services/sync/device_info/device_info.h"

#include <algorithm>
#include <map>

#include "common/npu/availability.h"
#include "common/npu/board.h"
#include "common/npu/soft_share_budget.h"
#include "services/sync/device_info/fabric_info.h"

namespace npud::sync {
namespace {

constexpr const char* kDescription =
    "Written by npud. To isolate or release a chip, edit ManuallySeparateNPU. The list of free "
    "chips is kept for older schedulers; Volcano works it out itself unless "
    "self-maintain-available-card is false.";

// Go prints a map in the order of its keys.
JsonObject Sorted(const std::map<std::string, Json>& members) {
  return {members.begin(), members.end()};
}

JsonObject FaultEntry(const char* type, const std::string& name, api::Level level,
                      const std::vector<api::Fault>& faults) {
  std::vector<std::string> codes;
  std::map<std::string, Json> details;
  for (const api::Fault& fault : faults) {
    codes.push_back(fault.code());
    details[fault.code()] =
        JsonObject{{"fault_time", fault.since_ms()}, {"fault_level", LevelName(fault.level())}};
  }
  return {{"fault_type", type},
          {"npu_name", name},
          {"large_model_fault_level", LevelName(level)},
          {"fault_level", LevelName(level)},
          {"fault_handling", LevelName(level)},
          {"fault_code", JoinSorted(codes)},
          {"fault_time_and_level_map", Sorted(details)}};
}

JsonObject DpuFaultEntry(const std::string& name, int64_t update_time) {
  api::Fault fault;
  fault.set_code("200001001");
  fault.set_level(api::LEVEL_NOT_HANDLE);
  fault.set_since_ms(update_time * 1000);
  return FaultEntry("DpuSubhealthy", name, fault.level(), {fault});
}

void AddFaultEntry(const api::Chip& chip, const std::string& name, bool network,
                   JsonArray& entries) {
  const api::Level level = network ? chip.network_level() : chip.level();
  std::vector<api::Fault> faults;
  for (const api::Fault& fault : chip.faults()) {
    if (fault.network() == network && !fault.code().empty()) faults.push_back(fault);
  }
  if (faults.empty() && level == api::LEVEL_NORMAL) return;
  entries.push_back(
      FaultEntry(network ? "CardNetworkUnhealthy" : "CardUnhealthy", name, level, faults));
}

// A share is taken by name, and a soft-shared chip when its cores or its memory are used up.
bool IsTaken(const NodeState& state, const OfferedDevice& device) {
  SoftShareBudget budget(state.hardware.board());
  for (const api::Holding& holding : state.holdings.holdings()) {
    if (!Holds(holding, device.chip)) continue;
    if (holding.has_soft_share()) {
      budget.Take(holding.soft_share());
    } else if (device.kind != OfferedDevice::Kind::kShare ||
               std::ranges::count(holding.devices(), device.id, &api::Device::name) > 0) {
      return true;
    }
  }
  return budget.UsedUp();
}

struct Lists {
  std::vector<std::string> free, unhealthy, network_unhealthy, dpu_unhealthy, recovering;
  JsonArray faults;
};

void AddChip(const NodeState& state, const api::Chip& chip, int64_t update_time, Lists& lists) {
  const Availability availability = Assess(chip, state.holdings);
  const std::string chip_name = ChipName(state.traits().family, chip.physical_id());
  for (const OfferedDevice& device : state.ScheduledDevices(chip.physical_id())) {
    AddFaultEntry(chip, device.id, /*network=*/true, lists.faults);
    AddFaultEntry(chip, device.id, /*network=*/false, lists.faults);
    const std::string& name = device.vnpu_id ? chip_name : device.id;
    if (chip.network_level() > api::LEVEL_NOT_HANDLE || chip.network_awaits_readmission()) {
      lists.network_unhealthy.push_back(name);
    }
    const DpuHealth dpus = DpuHealthOf(state.hardware.dpus(), chip.physical_id());
    if (dpus == DpuHealth::kAllDown) lists.dpu_unhealthy.push_back(name);
    if (dpus == DpuHealth::kSomeDown) lists.faults.push_back(DpuFaultEntry(name, update_time));
    if (availability.state == Availability::State::kFaulty) {
      lists.unhealthy.push_back(name);
    } else if (availability.state == Availability::State::kWithheld) {
      lists.recovering.push_back(name);
    } else if (availability.takes_new_pods() && device.type == state.traits().type &&
               chip.vnpus().empty() && !IsTaken(state, device)) {
      lists.free.push_back(name);
    }
  }
}

JsonObject DeviceList(const NodeState& state, const std::vector<api::Chip>& chips,
                      int64_t update_time) {
  Lists lists;
  for (const api::Chip& chip : chips) AddChip(state, chip, update_time, lists);
  std::map<std::string, Json> members;
  const auto add = [&](const char* suffix, const std::string& text) {
    members[state.names.PublicResource(ResourceName(state.traits().type) + suffix)] =
        state.names.PublicDevices(text);
  };
  add("", JoinSorted(lists.free));
  add("-Unhealthy", JoinSorted(lists.unhealthy));
  add("-Recovering", JoinSorted(lists.recovering));
  add("-Fault", ToJson(lists.faults));
  if (state.traits().has_network) add("-NetworkUnhealthy", JoinSorted(lists.network_unhealthy));
  if (state.hardware.has_dpus()) add("-DPUUnhealthy", JoinSorted(lists.dpu_unhealthy));
  return Sorted(members);
}

}  // namespace

JsonObject DeviceInfoData(const NodeState& state, const std::vector<api::Chip>& chips,
                          int64_t update_time) {
  const JsonObject info{{"DeviceList", DeviceList(state, chips, update_time)},
                        {"UpdateTime", update_time}};
  JsonObject config{{"DeviceInfo", info},
                    {"SuperPodID", state.super_pod().id()},
                    {"ServerIndex", state.super_pod().server_index()},
                    {"CheckCode", CheckCode(info)}};
  if (IsInRack(state.hardware.board())) config["RackID"] = state.super_pod().rack_id();
  JsonObject data{{kDeviceInfoKey, ToJson(config)}, {"Description", kDescription}};
  // Readers expect the key of every member of a super-pod, even one without switches.
  if (state.traits().joins_super_pods)
    data["SwitchInfoCfg"] = SwitchInfo(state.hardware, update_time);
  if (state.hardware.has_dpus()) data["DpuInfoCfg"] = DpuInfo(state.hardware.dpus(), update_time);
  return data;
}

int64_t UpdateTimeOf(const Json& config_map) {
  const Json config = ParseJson(TextAt(config_map, "data", kDeviceInfoKey)).value_or(Json());
  constexpr int64_t kFarFuture = int64_t{1} << 40U;  // Leaves room to count on from nonsense.
  const int64_t time = IntAt(config, "DeviceInfo", "UpdateTime").value_or(0);
  return time < kFarFuture ? time : 0;
}

}  // namespace npud::sync
