// What comes from the API server and kubelet, much of it written by anyone who can create a pod.
#include <list>
#include <set>

#include "common/http/response_parser.h"
#include "common/kube/client.h"
#include "e2e/fixtures/test_node.h"
#include "e2e/fuzz/target.h"
#include "services/monitor/faults/import_isolation.h"
#include "services/plugin/inventory/schedule.h"
#include "services/plugin/ledger/recover_holdings.h"
#include "services/sync/device_info/device_info.h"
#include "services/sync/device_info/isolation.h"
#include "services/sync/jobs/reset_config.h"
#include "services/sync/jobs/slow_node.h"
#include "services/sync/node/node_metadata.h"
#include "services/sync/node/readmission.h"
#include "services/sync/pods/pod_annotations.h"
#include "services/sync/pods/pods.h"
#include "services/sync/shadow/differences.h"

namespace npud::fuzz {
namespace {

// Four chips with custom names, of which the pod "u" holds one and another awaits readmission.
const sync::NodeState& State() {
  static const sync::TestNode* node = [] {
    auto* made = new sync::TestNode(api::FAMILY_910B, 4);
    made->UseCustomNames();
    made->Hold(1).set_scheduled(true);
    made->chip(2).set_awaits_readmission(true);
    made->Raise(3, "80E01801", api::LEVEL_SEPARATE);
    return made;
  }();
  return node->state;
}

struct Mode {
  Mode(api::Family family, const std::string& yaml)
      : node(family, 4, "allocation: {volcano: true, " + yaml + "}"),
        inventory(plugin::Inventory::Of(node.state.hardware, node.settings).value()) {}

  sync::TestNode node;
  plugin::Inventory inventory;
};

const std::list<Mode>& Modes() {
  static const std::list<Mode> modes = [] {
    std::list<Mode> all;
    all.emplace_back(api::FAMILY_910B, "");
    all.emplace_back(api::FAMILY_A5, "");
    all.emplace_back(api::FAMILY_310P, "shareCount: 2");
    all.emplace_back(api::FAMILY_310P, "presetVnpus: false");
    all.emplace_back(api::FAMILY_910B, "shareCount: 100, softShareDirectory: /share");
    return all;
  }();
  return modes;
}

// As the API server applies a merge patch.
void Merge(const Json& patch, Json& object) {
  if (!patch.is_object()) {
    object = patch;
    return;
  }
  JsonObject& members = object.is_object() ? object.get_object() : object.emplace_object();
  for (const auto& [key, value] : patch.get_object()) {
    Merge(value, members[key]);
    if (value.is_null()) members.erase(key);
  }
}

void RequireDistinctAndPresent(const auto& devices, const Mode& mode) {
  std::set<std::string> names;
  for (const api::Device& device : devices) {
    Require(names.insert(device.name()).second, "no device is given twice");
    Require(FindChip(mode.inventory.hardware, device.chip()) != nullptr, "each chip exists");
  }
}

void ReadDeviceLists(const api::Pod& pod, const Mode& mode) {
  const plugin::Resource& resource = mode.inventory.resources.begin()->second;
  const absl::StatusOr<plugin::Schedule> schedule = ReadSchedule(pod, resource, mode.inventory);
  if (schedule.ok()) {
    RequireDistinctAndPresent(schedule->devices, mode);
    Require(schedule->ids_per_device > 0, "a device takes at least one ID");
  }
  api::Holding holding;
  holding.set_type(resource.type);
  for (const int index : {0, 2}) holding.add_kubelet_ids(resource.devices[index].id);
  InferDevices(&pod, {.grants = {holding}}, mode.inventory, mode.node.settings, holding);
  Require(!holding.devices().empty(), "no annotation makes a running container's chips free");
  RequireDistinctAndPresent(holding.devices(), mode);
}

Meaning Pod(Json pod) {
  const CustomNames& names = State().names;
  const Json trimmed = sync::TrimPod(names, pod);
  const std::optional<api::Pod> described = sync::DescribePod(names, trimmed);
  Require(SameMessage(described.value_or(api::Pod()),
                      sync::DescribePod(names, pod).value_or(api::Pod())),
          "trimming loses nothing that is read");
  if (!described) return absl::NotFoundError("the pod asks for no NPU");
  for (const Mode& mode : Modes()) ReadDeviceLists(*described, mode);

  const JsonObject missing = sync::MissingAnnotations(State(), trimmed, "192.0.2.1");
  Merge(JsonObject{{"metadata", JsonObject{{"annotations", missing}}}}, pod);
  Require(sync::MissingAnnotations(State(), sync::TrimPod(names, pod), "192.0.2.1").empty(),
          "one patch is enough");
  return Travelled(*described);
}

Meaning Node(Json node) {
  const JsonObject patch = sync::NodePatch(State(), sync::TrimNode(node), 0);
  Require(patch == sync::NodePatch(State(), node, 0), "trimming loses nothing that is read");
  Merge(patch, node);
  Require(sync::NodePatch(State(), sync::TrimNode(node), 0).empty(), "one patch is enough");
  Require(sync::Readmissions(State(), node).empty(), "our own patch is no readmission");
  return ToJson(patch);
}

Meaning DeviceInfo(const Json& config_map) {
  Require(sync::UpdateTimeOf(config_map) < INT64_MAX / 2, "UpdateTime can go on rising");
  const api::RecordedIsolation recorded = sync::RecordedIsolation(State().names, config_map);
  for (const sync::Edit& edit : sync::IsolationEdits(State(), config_map)) {
    Require(!edit.isolate || std::ranges::count(recorded.chips(), edit.chip) == 1,
            "both readers of the list agree");
  }
  static const monitor::Policy policy = monitor::BuiltInPolicy();
  monitor::MonitorState state{.policy = policy};
  ImportIsolation(state, recorded);
  for (const monitor::stored::Chip& chip : state.node.chips()) {
    const bool isolated =
        chip.has_isolation() || std::ranges::any_of(chip.tracks(), [](const auto& track) {
          return track.by_frequency().level() == api::LEVEL_MANUALLY_SEPARATE;
        });
    Require(isolated == (std::ranges::count(recorded.chips(), monitor::IdOf(chip)) > 0),
            "the listed chips are isolated, and no others");
  }
  const Json& data = At(config_map, "data");
  Require(sync::Differences(data, data).empty() != TextAt(data, sync::kDeviceInfoKey).empty(),
          "a ConfigMap does not differ from itself");
  return Travelled(recorded) + Travelled(state.node);
}

Meaning JobConfig(const Json& config_map) {
  api::JobRecovery recovery;
  recovery.set_token("token");
  recovery.set_status("unrecovered");
  recovery.set_policy("reset");
  recovery.add_ranks()->set_id(3);
  const sync::ResetConfigStep step = sync::NextResetConfig(config_map, recovery, "n", 0);
  Require(sync::AllowsRecovery(config_map) || step.update.is_null(),
          "an isolated job is left alone");
  Require(sync::NextResetConfig(step.update, recovery, "n", 0).update.is_null(),
          "one write is enough");
  api::ClusterState snapshot;
  sync::AddSlowNodeEnvironment(config_map, snapshot);
  return ToJson(step.update) + Travelled(snapshot);
}

Meaning WatchEvent(const std::string& line) {
  ASSIGN_OR_RETURN(const kube::WatchEvent event, kube::ParseWatchEvent(line));
  Require(!kube::VersionOf(event.object).empty(), "a watch can resume from any event");
  return ToJson(event.object);
}

// The status and the lines, when `bytes` arrive in pieces of `size`.
Meaning Stream(std::string_view bytes, size_t size) {
  ResponseParser parser;
  std::string lines;
  for (size_t at = 0; !parser.is_done(); at = std::min(at + size, bytes.size())) {
    RETURN_IF_ERROR(parser.Feed(bytes.substr(at, size)));
    for (const std::string& line : parser.TakeLines())
      lines += WatchEvent(line).value_or(line) + "\n";
  }
  const absl::StatusOr<Json> object = kube::ObjectFrom(parser.response());
  if (!parser.response().ok()) return object.status();
  return lines + parser.response().body;
}

Meaning HttpAnswer(const std::string& bytes) {
  Meaning whole = Stream(bytes, 4096);
  const Meaning cut = Stream(bytes, 1 + bytes.size() % 13);
  Require(!whole.ok() || !cut.ok() || whole == cut, "it does not matter how the bytes are cut");
  return whole;
}

Meaning EncodedPod(const std::string& bytes) {
  ASSIGN_OR_RETURN(const Json pod, sync::DecodePod(bytes));
  return Pod(pod);
}

Meaning JsonText(const std::string& text) {
  const absl::StatusOr<Json> quoted = ParseJson(ToJson(Json(text)));
  Require(quoted.ok(), "any bytes are printed as a valid string");
  Require(Excerpt(TextAt(*quoted), text.size()) == Excerpt(text, text.size()),
          "text survives printing");
  ASSIGN_OR_RETURN(const Json value, ParseJson(text));
  Require(ParseJson(ToJson(value)).ok(), "what is printed can be read");
  return ToJson(value);
}

}  // namespace

std::vector<Target> ClusterInputs() {
  using enum Target::Input;
  return {{"json", kJson, JsonText},
          {"http-response", kBytes, HttpAnswer},
          {"watch-event", kJson, WatchEvent},
          {"pod-protobuf", kBytes, EncodedPod},
          OnJson("pod", Pod),
          OnJson("node", Node),
          OnJson("device-info", DeviceInfo),
          OnJson("job-config", JobConfig)};
}

}  // namespace npud::fuzz
