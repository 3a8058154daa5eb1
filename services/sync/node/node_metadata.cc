#include "services/sync/node/node_metadata.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/npu/availability.h"
#include "common/npu/board.h"
#include "services/sync/node/readmission.h"
#include "services/sync/pods/pods.h"

namespace npud::sync {
namespace {

using Texts = std::map<std::string, std::string>;

// The driver's texts are free-form, and one invalid value would fail the whole patch.
std::string AsLabelValue(std::string text) {
  text.resize(std::min<size_t>(text.size(), 63));
  std::ranges::replace_if(
      text, [](char c) { return !absl::ascii_isalnum(c) && c != '.' && c != '_'; }, '-');
  const size_t first = text.find_first_not_of("-._");
  if (first == std::string::npos) return "";
  return text.substr(first, text.find_last_not_of("-._") - first + 1);
}

Texts Labels(const NodeState& state, const Json& node) {
  const api::Board& board = state.hardware.board();
  const FamilyTraits& traits = state.traits();
  Texts labels{{"node.kubernetes.io/npu.chip.name", board.chip_name()},
               {"accelerator", std::string(traits.accelerator_label)},
               {"accelerator-type", std::string(BoardTraitsOf(board).accelerator_type)},
               {"huawei.com/driver.version", board.driver_version()}};
  // Operators set their own, such as "soc". A family that owns the label overwrites it.
  const bool ours =
      traits.owns_server_type_label || At(node, "metadata", "labels", "servertype").is_null();
  if (ours && board.ai_cores() > 0) {
    labels["servertype"] =
        state.names.PublicDevices(fmt::format("{}-{}", traits.server_type_label, board.ai_cores()));
  }
  if (traits.has_hbm && board.hbm_megabytes() > 0) {
    labels["mind-cluster/npu-chip-memory"] = fmt::format("{}G", board.hbm_megabytes() / 1024);
  }
  if (AllProductsAre(state.hardware, &ProductTraits::two_chips))
    labels["infer-card-type"] = "card-300i-duo";

  const auto add_position = [&](const std::string& name, int64_t id) {
    if (id >= 0) labels["huawei.com/topotree." + name] = std::to_string(id);
  };
  if (traits.joins_super_pods) add_position("superpodid", state.super_pod().id());
  if (traits.publishes_position) add_position("serverid", state.super_pod().server_index());
  if (IsInRack(board)) add_position("rackid", state.super_pod().rack_id());

  for (auto& [key, value] : labels) value = AsLabelValue(value);
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  return labels;
}

std::string BaseDeviceInfos(const NodeState& state, const std::string& node_ip) {
  std::map<std::string, JsonObject> infos;
  for (const api::Chip& chip : state.hardware.chips()) {
    for (const OfferedDevice& device : state.ScheduledDevices(chip.physical_id())) {
      JsonObject& info = infos[state.names.PublicDevices(device.id)];
      if (state.traits().addressed_by_logic_id) info["DeviceID"] = chip.logic_id();
      info["IP"] = device.vnpu_id ? kVnpuIp : chip.ip();
      info["SuperDeviceID"] = chip.super_device_id();
      AddAddressLevels(chip, node_ip, info);
    }
  }
  return ToJson(JsonObject(infos.begin(), infos.end()));
}

JsonArray ChipsNeeding(const NodeState& state, api::ResetHelp help) {
  JsonArray chips;
  for (const api::Chip& chip : state.hardware.chips()) {
    if (chip.reset_help() != help) continue;
    chips.push_back(
        JsonObject{{"CardId", chip.card_id()},
                   {"DeviceId", chip.device_id()},
                   {"AssociatedCardId", chip.has_brother_card_id() ? chip.brother_card_id() : -1},
                   {"PhyID", chip.physical_id()},
                   {"LogicID", chip.logic_id()}});
  }
  return chips;
}

Texts Annotations(const NodeState& state, const Json& node) {
  const api::Board& board = state.hardware.board();
  Texts annotations{{"baseDeviceInfos", BaseDeviceInfos(state, NodeIp(node))},
                    {"superPodID", std::to_string(state.super_pod().id())},
                    {"serverIndex", std::to_string(state.super_pod().server_index())},
                    {"serverType", std::string(state.traits().server_type_annotation)}};
  if (IsInRack(board)) annotations["rackID"] = std::to_string(state.super_pod().rack_id());
  if (const auto type = BoardTraitsOf(board).card_type; !type.empty())
    annotations["cardType"] = type;
  if (state.settings.faults.hot_reset != HotReset::kNone ||
      !At(node, "metadata", "annotations", "ResetInfo").is_null()) {
    annotations["ResetInfo"] =
        ToJson(JsonObject{{"ThirdPartyResetDevs", ChipsNeeding(state, api::RESET_HELP_THIRD_PARTY)},
                          {"ManualResetDevs", ChipsNeeding(state, api::RESET_HELP_MANUAL)}});
  }
  return annotations;
}

JsonObject Changes(const Texts& wanted, const Json& present) {
  JsonObject changes;
  for (const auto& [key, value] : wanted) {
    if (At(present, key) != Json(value)) changes[key] = value;
  }
  return changes;
}

// Old releases of upstream listed the chips in annotations named after the resources.
void RemoveLegacyAnnotations(const Json& present, JsonObject& changes) {
  for (const FamilyTraits& traits : Families()) {
    for (const char* suffix : {"", "-Unhealthy", "-NetworkUnhealthy"}) {
      const std::string key = ResourceName(traits.type) + suffix;
      if (!At(present, key).is_null()) changes[key] = nullptr;
    }
  }
}

// kubelet sets a resource that nobody serves any more to zero, and then leaves it there for ever.
JsonObject StaleResources(const NodeState& state, const Json& node) {
  JsonObject stale;
  for (const auto& [key, amount] : MembersAt(node, "status", "capacity")) {
    const std::string_view resource = key;
    const auto offers = [&](const OfferedDevice& device) {
      return state.names.PublicResource(ResourceName(device.type)) == resource;
    };
    if (amount == "0" && NpuType(state.names, resource) &&
        std::ranges::none_of(state.devices, offers)) {
      stale[key] = nullptr;
    }
  }
  return stale;
}

std::string DescribeFaults(const NodeState& state) {
  std::vector<std::string> lines;
  for (const api::Chip& chip : state.hardware.chips()) {
    const std::string name = state.PublicChipName(chip.physical_id());
    if (chip.level() >= api::LEVEL_RESTART_REQUEST) {
      lines.push_back(name + ": " + Assess(chip, state.holdings).reason);
    }
    for (const api::Fault& fault : chip.faults()) {
      if (!fault.network() || fault.level() <= api::LEVEL_NOT_HANDLE) continue;
      lines.push_back(
          fmt::format("{}: network fault {} ({})", name, fault.code(), LevelName(fault.level())));
    }
  }
  return fmt::to_string(fmt::join(lines, "; "));
}

// Null if the present one is right.
Json Condition(const NodeState& state, const Json& present, int64_t now_millis) {
  const std::string faults = DescribeFaults(state);
  const char* status = faults.empty() ? "False" : "True";
  const std::string message = faults.empty() ? "no chip has a fault" : faults;
  if (At(present, "status") == status && TextAt(present, "message") == message) return nullptr;
  JsonObject condition{{"type", kFaultCondition},
                       {"status", status},
                       {"reason", faults.empty() ? "NoFault" : "ChipFault"},
                       {"message", message},
                       {"lastHeartbeatTime", kube::Time(now_millis)}};
  if (At(present, "status") != status) condition["lastTransitionTime"] = kube::Time(now_millis);
  return condition;
}

const Json& ItemOfType(const JsonArray& items, std::string_view type) {
  static const Json none;
  const auto* found =
      std::ranges::find_if(items, [&](const Json& item) { return TextAt(item, "type") == type; });
  return found == items.end() ? none : *found;
}

}  // namespace

Json TrimNode(const Json& node) {
  const Json& status = At(node, "status");
  JsonArray conditions;
  conditions.push_back(ItemOfType(ItemsAt(status, "conditions"), kFaultCondition));
  return JsonObject{
      {"metadata", JsonObject{{"labels", At(node, "metadata", "labels")},
                              {"annotations", At(node, "metadata", "annotations")}}},
      {"status",
       JsonObject{{"addresses", At(status, "addresses")},
                  {"capacity", At(status, "capacity")},
                  {"conditions", std::move(conditions)},
                  {"nodeInfo", JsonObject{{"containerRuntimeVersion", ContainerRuntime(node)}}}}}};
}

std::string NodeIp(const Json& node) {
  return TextAt(ItemOfType(ItemsAt(node, "status", "addresses"), "InternalIP"), "address");
}

std::string ContainerRuntime(const Json& node) {
  return TextAt(node, "status", "nodeInfo", "containerRuntimeVersion");
}

JsonObject NodePatch(const NodeState& state, const Json& node, int64_t now_millis) {
  const auto add = [](JsonObject& parent, const char* key, const JsonObject& members) {
    if (!members.empty()) parent[key] = members;
  };
  JsonObject annotations = Changes(Annotations(state, node), At(node, "metadata", "annotations"));
  RemoveLegacyAnnotations(At(node, "metadata", "annotations"), annotations);
  JsonObject labels = Changes(Labels(state, node), At(node, "metadata", "labels"));
  PatchRecoverLabels(state, node, labels, annotations);
  JsonObject metadata;
  add(metadata, "labels", labels);
  add(metadata, "annotations", annotations);

  JsonObject status;
  const JsonObject stale = StaleResources(state, node);
  add(status, "capacity", stale);
  add(status, "allocatable", stale);
  const Json condition = Condition(
      state, ItemOfType(ItemsAt(node, "status", "conditions"), kFaultCondition), now_millis);
  if (!condition.is_null()) status["conditions"].emplace_array().push_back(condition);

  JsonObject patch;
  add(patch, "metadata", metadata);
  add(patch, "status", status);
  return patch;
}

}  // namespace npud::sync
