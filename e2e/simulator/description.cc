#include "e2e/simulator/description.h"

#include <fmt/core.h>

#include <string>

#include "e2e/simulator/behaviour.h"

namespace npud::sim {
namespace {

using Keys = std::initializer_list<std::string_view>;

[[noreturn]] void Refuse(const YAML::Node& where, std::string_view problem) {
  throw std::invalid_argument(fmt::format("line {}: {}", where.Mark().line + 1, problem));
}

void CheckKeys(const YAML::Node& map, Keys required, Keys optional) {
  if (!map.IsMap()) Refuse(map, "expected keys and values");
  for (const std::string_view key : required) {
    if (!map[std::string(key)]) Refuse(map, fmt::format("{} is missing", key));
  }
  for (const auto& entry : map) {
    const auto key = entry.first.as<std::string>();
    if (std::ranges::count(required, key) + std::ranges::count(optional, key) == 0) {
      Refuse(entry.first, "unknown key " + key);
    }
  }
}

// Unlike yaml-cpp's own fallback, this does not hide a value of the wrong type.
template <typename T>
T Or(const YAML::Node& yaml, const T& otherwise) {
  return yaml ? yaml.as<T>() : otherwise;
}

Name NameOf(const YAML::Node& yaml, const std::string& otherwise = "") {
  return ToText<48>(Or(yaml, otherwise));
}

Family FamilyOf(const YAML::Node& yaml) {
  const Keys names = {"310", "310b", "310p", "910", "910b", "a3", "a5"};
  const auto* found = std::ranges::find(names, yaml.as<std::string>());
  if (found == names.end()) Refuse(yaml, "family must be 310, 310b, 310p, 910, 910b, a3 or a5");
  return static_cast<Family>(found - names.begin());
}

// 32 hex digits, in which "xx" stands for the chip's physical ID.
dcmi::Eid EidOf(const YAML::Node& yaml, const Chip& chip) {
  const auto text = yaml.as<std::string>();
  dcmi::Eid eid{};
  if (text.size() != 2 * eid.size()) Refuse(yaml, "an EID has 32 hex digits");
  for (size_t i = 0; i < eid.size(); ++i) {
    const std::string digits = text.substr(2 * i, 2);
    eid[i] = digits == "xx" ? chip.physical_id : std::stoi(digits, nullptr, 16);
  }
  return eid;
}

void DescribeNetwork(const YAML::Node& yaml, Chip& chip) {
  for (const YAML::Node& device : yaml["urma_devices"]) {
    auto& eids = chip.urma_devices.Add({});
    for (const YAML::Node& eid : device) eids.Add(EidOf(eid, chip));
  }
  for (const YAML::Node& port : yaml["ports"]) {
    CheckKeys(port, {"die", "port"}, {"ethernet", "wired"});
    chip.ports.Add({port["die"].as<int>(), port["port"].as<int>(),
                    Or<bool>(port["ethernet"], false), Or<bool>(port["wired"], true), true});
  }
}

Chip& AddChip(const YAML::Node& yaml, const std::string& product, Node& node) {
  CheckKeys(yaml, {"physical", "logic"},
            {"card", "numa", "serial", "board", "ip", "product", "vnpus", "late"});
  Chip chip = {.physical_id = yaml["physical"].as<int>(),
               .logic_id = yaml["logic"].as<int>(),
               .card = Or<int>(yaml["card"], -1),
               .numa_node = Or<int>(yaml["numa"], -1),
               .serial = Or(yaml["serial"], yaml["physical"].as<uint32_t>()),
               .board = Or(yaml["board"], node.board),
               .product = NameOf(yaml["product"], product),
               .ip = NameOf(yaml["ip"]),
               .hidden = Or<bool>(yaml["late"], false)};
  if (chip.card < 0 && node.family != Family::kA5) Refuse(yaml, "card is missing");
  for (const Chip& other : node.chips) {
    if (other.physical_id == chip.physical_id || other.logic_id == chip.logic_id) {
      Refuse(yaml, "another chip has this physical or logic ID");
    }
    if (other.card == chip.card) ++chip.device;
  }
  return node.chips.Add(chip);
}

}  // namespace

void Describe(const std::filesystem::path& root, const YAML::Node& yaml, Node& node) {
  CheckKeys(
      yaml, {"family", "chip_name", "ai_cores", "chips"},
      {"model", "vm", "board", "mainboard", "hbm_mb", "driver_version", "product", "reset_group",
       "super_pod", "device_nodes", "urma_devices", "ports", "dpus", "topology_file"});
  node.family = FamilyOf(yaml["family"]);
  node.chip_name = NameOf(yaml["chip_name"]);
  node.driver_version = NameOf(yaml["driver_version"], "25.0.0");
  node.board = Or<uint32_t>(yaml["board"], 0);
  node.mainboard = Or<uint32_t>(yaml["mainboard"], 0);
  node.ai_cores = yaml["ai_cores"].as<int>();
  node.hbm_mb = Or<int>(yaml["hbm_mb"], 0);
  node.reset_group = std::max(1, Or<int>(yaml["reset_group"], 1));
  node.model = NameOf(yaml["model"], node.family == Family::kA5 ? "9579" : "9392");
  node.virtual_machine = Or<bool>(yaml["vm"], false);
  node.topology_file = NameOf(yaml["topology_file"]);
  for (const YAML::Node& name : yaml["device_nodes"]) node.device_nodes.Add(NameOf(name));
  node.die_policy = -1;
  node.message_timeout_ms = 3000;  // four tries, a second apart
  if (const YAML::Node pod = yaml["super_pod"]) {
    CheckKeys(pod, {"id", "size", "server"}, {"rack", "type", "first_sdid"});
    node.in_super_pod = true;
    node.super_pod = {Or<uint32_t>(pod["first_sdid"], 0), pod["size"].as<uint32_t>(),
                      pod["id"].as<uint32_t>(),           pod["server"].as<uint32_t>(),
                      Or<uint32_t>(pod["rack"], 0),       Or<uint32_t>(pod["type"], 0)};
  }
  const auto product = Or<std::string>(yaml["product"], "");
  node.system_on_chip = product == "Atlas 200I SoC A1";
  for (const YAML::Node& entry : yaml["chips"]) {
    Chip& chip = AddChip(entry, product, node);
    DescribeNetwork(yaml, chip);
    for (const YAML::Node& name : entry["vnpus"]) {
      Vnpu created{};
      if (CheckTemplate(node, name.as<std::string>()) != dcmi::kOk ||
          CreateVnpu(root, node, chip, name.as<std::string>(), created) != dcmi::kOk) {
        Refuse(name, "the chip cannot hold this vNPU");
      }
    }
  }
  if (std::ranges::any_of(node.chips, &Chip::hidden)) CloseUpLogicIds(node);
}

}  // namespace npud::sim
