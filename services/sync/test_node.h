// A made-up node for the tests of what sync publishes.
#pragma once

#include <fmt/core.h>

#include "common/settings/load.h"
#include "services/sync/view.h"

namespace npud::sync {

struct TestNode {
  TestNode(api::Family family, int chips, const std::string& yaml = "")
      : settings(settings::Parse(yaml).value()) {
    settings.node = {.name = "n", .pod_name = "npud-x", .pod_namespace = "sys"};
    board().set_family(family);
    board().set_ai_cores(20);
    board().set_hbm_megabytes(65536);
    for (int id = 0; id < chips; ++id) {
      api::Chip& added = *view.hardware.add_chips();
      added.set_physical_id(id);
      added.set_logic_id(chips - 1 - id);
    }
    ListAgain();
  }

  api::Board& board() { return *view.hardware.mutable_board(); }
  api::Chip& chip(int id) { return *view.hardware.mutable_chips(id); }
  void ListAgain() { view.devices = ListDevices(view.hardware, settings).value(); }
  std::vector<api::Chip> chips() const {
    return {view.hardware.chips().begin(), view.hardware.chips().end()};
  }

  void Raise(int id, const std::string& code, api::Level level, bool network = false) {
    api::Fault& fault = *chip(id).add_faults();
    fault.set_code(code);
    fault.set_level(level);
    fault.set_network(network);
    fault.set_since_ms(1787000000123);
    network ? chip(id).set_network_level(level) : chip(id).set_level(level);
  }

  void Isolate(int id) {
    chip(id).add_escalations()->set_level(api::LEVEL_MANUALLY_SEPARATE);
    chip(id).mutable_escalations(0)->set_cause(api::Escalation::MANUAL);
    chip(id).set_level(api::LEVEL_MANUALLY_SEPARATE);
  }

  // Gives a whole chip to a container of the pod ns/train, whose UID is "u".
  api::Holding& Hold(int id, const std::string& container = "main") {
    api::Holding& holding = *view.holdings.add_holdings();
    holding.set_pod_namespace("ns");
    holding.set_pod_name("train");
    holding.set_pod_uid("u");
    holding.set_container(container);
    holding.set_type(std::string(view.traits().type));
    holding.add_kubelet_ids(ChipName(view.traits().family, id));
    holding.add_devices()->set_name(holding.kubelet_ids(0));
    holding.mutable_devices(0)->set_chip(id);
    return holding;
  }

  void UseCustomNames() {
    view.names = CustomNames::Parse(R"([{"ResourceType": "Ascend910",
        "DevicePublicType": "example.com/npu", "DevicePublicNamePre": "card-",
        "PodConfigurationName": "example.com/config"}])")
                     .value();
  }

  Settings settings;
  View view{.settings = settings};
};

}  // namespace npud::sync
