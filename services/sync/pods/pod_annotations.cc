#include "services/sync/pods/pod_annotations.h"

#include <algorithm>
#include <map>

#include "common/npu/board.h"
#include "services/sync/pods/pods.h"

namespace npud::sync {
namespace {

using Held = std::vector<const api::Holding*>;

// A rank table built from half a pod's chips would be wrong for good.
bool IsFullyServed(const api::Pod& pod, const Held& held) {
  return pod.admitted() || std::ranges::all_of(pod.containers(), [&](const api::Container& one) {
           return one.limits().empty() || one.kind() == api::Container::INIT ||
                  std::ranges::count(held, one.name(), &api::Holding::container) > 0;
         });
}

JsonObject DescribeDevice(const NodeState& state, int id, bool static_vnpu,
                          const std::string& node_ip) {
  JsonObject device{{"device_id", std::to_string(id)}, {"device_ip", kVnpuIp}};
  if (static_vnpu) return device;
  const api::Chip* chip = FindChip(state.hardware, id);
  const std::string ip = chip ? chip->ip() : "";
  device["device_ip"] = ip.empty() && !state.traits().unified_bus ? "-1" : ip;
  device["super_device_id"] = chip ? std::to_string(chip->super_device_id()) : "-2";
  if (chip) AddAddressLevels(*chip, node_ip, device);
  return device;
}

std::string Configuration(const NodeState& state, const api::Pod& pod, const Held& held,
                          const std::string& node_ip) {
  std::map<int, JsonObject> by_chip;
  for (const api::Holding* holding : held) {
    for (const api::Device& device : holding->devices()) {
      const bool static_vnpu = device.has_vnpu_id() && holding->type() != kCoreType;
      by_chip[device.chip()] = DescribeDevice(state, device.chip(), static_vnpu, node_ip);
    }
  }
  JsonArray devices;
  for (auto& [chip, device] : by_chip) devices.push_back(std::move(device));
  const api::SuperPod super_pod = state.super_pod();
  return ToJson(JsonObject{{"pod_name", pod.name()},
                           {"server_id", pod.uid()},
                           {"host_ip", node_ip},
                           {"super_pod_id", super_pod.id()},
                           {"devices", std::move(devices)},
                           {"rack_id", state.traits().publishes_position ? super_pod.rack_id() : 0},
                           {"server_index", std::to_string(super_pod.server_index())},
                           {"server_ip", node_ip}});
}

}  // namespace

JsonObject MissingAnnotations(const NodeState& state, const Json& pod, const std::string& node_ip) {
  const std::string uid = kube::UidOf(pod);
  Held held;
  for (const api::Holding& holding : state.holdings.holdings()) {
    if (!uid.empty() && holding.pod_uid() == uid) held.push_back(&holding);
  }
  if (held.empty()) return {};
  const std::optional<api::Pod> described = DescribePod(state.names, pod);
  if (!described || !IsFullyServed(*described, held)) return {};

  const Json& present = At(pod, "metadata", "annotations");
  JsonObject missing;
  const auto want = [&](const char* key, const std::string& value) {
    if (!value.empty() && TextAt(present, key) != value) missing[key] = value;
  };
  std::vector<std::string> kubelet_ids;
  std::vector<std::string> real_names;
  for (const api::Holding* holding : held) {
    if (holding->scheduled()) want(kPredicateTimeAnnotation, kServedMarker);
    // Static vNPUs, mixed insert and davinci-mini are not scheduled by name.
    if (holding->type() != state.traits().type && holding->type() != kCoreType) continue;
    for (const std::string& id : holding->kubelet_ids()) {
      kubelet_ids.push_back(state.names.PublicDevices(id));
    }
    for (const api::Device& device : holding->devices()) {
      real_names.push_back(state.names.PublicDevices(device.name()));
    }
  }
  want(kKubeletIdsAnnotation, JoinSorted(kubelet_ids));
  want(kRealDevicesAnnotation, JoinSorted(real_names));

  // One that is there already, perhaps Volcano's, is kept until the pod's chips change.
  const std::string key =
      state.names.ConfigurationKey(state.traits().type, state.traits().configuration_annotation);
  if ((state.traits().runs_jobs || AllProductsAre(state.hardware, &ProductTraits::two_chips)) &&
      (At(present, key).is_null() || missing.contains(kRealDevicesAnnotation))) {
    missing[key] = Configuration(state, *described, held, node_ip);
  }
  return missing;
}

}  // namespace npud::sync
