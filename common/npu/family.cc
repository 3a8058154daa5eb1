#include "common/npu/family.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace npud {
namespace {

constexpr std::string_view kCommonNodes = "davinci_manager hisi_hdc? devmm_svm? dvpp_cmdlist?";
constexpr std::string_view k910Configuration =
    "ascend.kubectl.kubernetes.io/ascend-910-configuration";

constexpr auto kFamilies = std::to_array<FamilyTraits>({
    {.family = api::FAMILY_310,
     .name = "310",
     .type = "Ascend310",
     .server_type_label = "Ascend310",
     .accelerator_label = "huawei-Ascend310",
     .renamed_by_fusion_director = true,
     .device_nodes = kCommonNodes},
    {.family = api::FAMILY_310B,
     .name = "310B",
     .type = "Ascend310",
     .server_type_label = "Ascend310B",
     .shareable = true,
     .renamed_by_fusion_director = true,
     .allow_link = true,
     .device_nodes = "davinci_manager=davinci_manager_docker hisi_hdc? devmm_svm? dvpp_cmdlist? "
                     "pngd? venc? upgrade? sys? svm0? vdec? vpc? ts_aisle? log_drv? acodec? ai? "
                     "ao? vo? hdmi?"},
    {.family = api::FAMILY_310P,
     .name = "310P",
     .type = "Ascend310P",
     .server_type_label = "Ascend310P",
     .accelerator_label = "huawei-Ascend310P",
     .configuration_annotation = k910Configuration,  // on Atlas 300I Duo cards only
     .shareable = true,
     .dynamic_vnpus = true,
     .device_nodes = kCommonNodes},
    {.family = api::FAMILY_910,
     .name = "910",
     .type = "Ascend910",
     .server_type_label = "Ascend910",
     .accelerator_label = "huawei-Ascend910",
     .configuration_annotation = k910Configuration,
     .training = true,
     .device_nodes = kCommonNodes},
    {.family = api::FAMILY_910B,
     .name = "910B",
     .type = "Ascend910",
     .server_type_label = "Ascend910B",
     .accelerator_label = "huawei-Ascend910",
     .configuration_annotation = k910Configuration,
     .training = true,
     .dynamic_vnpus = true,
     .device_nodes = kCommonNodes},
    {.family = api::FAMILY_A3,
     .name = "A3",
     .type = "Ascend910",
     .server_type_label = "Ascend910A3",
     .accelerator_label = "huawei-Ascend910",
     .server_type_annotation = "A3",
     .configuration_annotation = k910Configuration,
     .training = true,
     .super_pod_labels = true,
     .dynamic_vnpus = true,
     .has_switches = true,
     .die_policy = true,
     .out_of_band_reset = true,
     .device_nodes = kCommonNodes},
    {.family = api::FAMILY_A5,
     .name = "A5",
     .type = "npu",
     .server_type_label = "npu",
     .accelerator_label = "huawei-npu",
     .server_type_annotation = "npu",
     .configuration_annotation = "ascend.kubectl.kubernetes.io/ascend-npu-configuration",
     .training = true,
     .addressed_by_logic_id = true,
     .super_pod_labels = true,
     .unified_bus = true,
     .device_nodes = kCommonNodes},
});

struct TemplateRow {
  std::array<api::Family, 2> families;
  VnpuTemplate shape;
};

constexpr auto kTemplates = std::to_array<TemplateRow>({
    {{api::FAMILY_310P, api::FAMILY_910}, {"vir01", "1c", 1}},
    {{api::FAMILY_310P, api::FAMILY_910}, {"vir02", "2c", 2}},
    {{api::FAMILY_310P, api::FAMILY_910}, {"vir04", "4c", 4}},
    {{api::FAMILY_310P}, {"vir02_1c", "2c.1cpu", 2}},
    {{api::FAMILY_310P}, {"vir04_3c", "4c.3cpu", 4}},
    {{api::FAMILY_310P}, {"vir04_3c_ndvpp", "4c.3cpu.ndvpp", 4}},
    {{api::FAMILY_310P}, {"vir04_4c_dvpp", "4c.4cpu.dvpp", 4}},
    {{api::FAMILY_910}, {"vir08", "8c", 8}},
    {{api::FAMILY_910}, {"vir16", "16c", 16}},
    {{api::FAMILY_910B, api::FAMILY_A3}, {"vir05_1c_16g", "5c.1cpu.16g", 5}},
    {{api::FAMILY_910B, api::FAMILY_A3}, {"vir06_1c_16g", "6c.1cpu.16g", 6}},
    {{api::FAMILY_910B, api::FAMILY_A3}, {"vir10_3c_32g", "10c.3cpu.32g", 10}},
    {{api::FAMILY_910B, api::FAMILY_A3}, {"vir12_3c_32g", "12c.3cpu.32g", 12}},
    {{api::FAMILY_910B}, {"vir03_1c_8g", "3c.1cpu.8g", 3}},
    {{api::FAMILY_910B}, {"vir05_1c_8g", "5c.1cpu.8g", 5}},
    {{api::FAMILY_910B}, {"vir10_3c_16g", "10c.3cpu.16g", 10}},
    {{api::FAMILY_910B}, {"vir10_3c_16g_nm", "10c.3cpu.16g.ndvpp", 10}},
    {{api::FAMILY_910B}, {"vir10_4c_16g_m", "10c.4cpu.16g.dvpp", 10}},
});

constexpr std::string_view kAtlas350 = "300I-Atlas350";
constexpr std::string_view kAtlas350Mesh = "300I-Atlas350-4p";

bool IsOneOf(uint32_t id, std::initializer_list<uint32_t> ids) {
  return std::ranges::find(ids, id) != ids.end();
}

// Of 910 and 910B boards. The cards have none, and neither have three of the servers.
bool HasHccs(const api::Board& board) {
  if (board.family() == api::FAMILY_910) return !IsOneOf(board.board_id(), {0x01, 0x03, 0x06});
  return !IsOneOf(board.board_id(), {0x10, 0x11, 0x12, 0x13, 0x28, 0x29, 0x33, 0x37, 0x3C});
}

}  // namespace

std::span<const FamilyTraits> Families() { return kFamilies; }

const FamilyTraits& TraitsOf(api::Family family) { return kFamilies.at(family - api::FAMILY_310); }

api::Family RecogniseFamily(std::string_view chip_name, uint32_t board_id) {
  const auto contains = [&](std::string_view part) {
    return chip_name.find(part) != std::string_view::npos;
  };
  const auto numbered = [&](std::string_view stem) {
    return chip_name.starts_with(stem) && chip_name.size() > stem.size() &&
           absl::ascii_isdigit(chip_name[stem.size()]);
  };
  if (chip_name.starts_with("Ascend950")) return api::FAMILY_A5;
  if (chip_name.starts_with("310P") || chip_name.starts_with("I2")) return api::FAMILY_310P;
  if (contains("310B")) return api::FAMILY_310B;
  if (contains("310")) return api::FAMILY_310;
  // After the names, because a 310B's board IDs overlap these.
  if (IsOneOf(board_id, {0xB0, 0xB1, 0xB2, 0xB3, 0xB4, 0x81, 0x83, 0xD1, 0xD3})) {
    return api::FAMILY_A3;
  }
  if (numbered("910B") || numbered("A2G")) return api::FAMILY_910B;  // a bare 910B is a 910
  if (chip_name.starts_with("910")) return api::FAMILY_910;
  return api::FAMILY_UNKNOWN;
}

std::string_view ProductOfBoard(const api::Board& board) {
  if (board.family() != api::FAMILY_310P) return "";
  if (board.board_id() == 0x6E) return "Atlas 300V";
  if (board.board_id() == 0x97) return kAtlas300IDuo;
  if (board.board_id() == 0x99) return "Atlas 300I DuoA";
  return board.board_id() == 0x1C7 ? kAtlas200ISoc : "";
}

bool IsProduct(std::string_view reported, std::string_view product) {
  if (reported.ends_with("DuoA")) reported.remove_suffix(1);
  // One build of the driver shortens "Atlas 300I Duo" to "A300I Duo".
  return reported == product ||
         (reported.starts_with('A') && reported.substr(1) == product.substr(product.find(' ') + 1));
}

bool AllCardsAre(const api::Hardware& hardware, std::string_view product) {
  return !hardware.chips().empty() && std::ranges::all_of(hardware.chips(), [&](const auto& chip) {
    return IsProduct(chip.product(), product);
  });
}

std::string_view ProductDeviceNodes(const api::Hardware& hardware) {
  if (!AllCardsAre(hardware, kAtlas200ISoc)) return "";
  return "vpc vdec sys spi_smbus user_config ts_aisle svm0 log_drv memory_bandwidth upgrade "
         "event_sched? xsmem_dev?";
}

std::optional<std::string_view> MixedInsertType(std::string_view product) {
  if (IsProduct(product, "Atlas 300V")) return "Ascend310P-V";
  if (IsProduct(product, "Atlas 300V Pro")) return "Ascend310P-VPro";
  if (IsProduct(product, "Atlas 300I Pro")) return "Ascend310P-IPro";
  return std::nullopt;
}

std::string_view CardType(const api::Board& board) {
  if (board.family() != api::FAMILY_A5 || !IsOneOf(board.board_id(), {0x1A, 0x1B, 0x1C})) return "";
  if (board.mainboard_id() == 0x68) return kAtlas350;
  return board.mainboard_id() == 0x6C ? kAtlas350Mesh : "";
}

bool IsMeshCard(const api::Board& board) { return CardType(board) == kAtlas350Mesh; }

std::string_view AcceleratorType(const api::Board& board) {
  const bool card = board.family() == api::FAMILY_910B && IsOneOf(board.board_id(), {0x28, 0x29});
  return card ? "card-910b-infer" : "";
}

bool IsInRack(const api::Board& board) {
  return board.family() == api::FAMILY_A5 && IsOneOf(board.super_pod().type(), {1, 2});
}

std::string TopologyFile(const api::Board& board) {
  constexpr std::array kBySuperPodType = {"850_1", "950_1", "950_2", "850_2",
                                          "850_3", "350_1", "350_3"};
  size_t type = board.super_pod().type();
  if (CardType(board) == kAtlas350) type = 5;
  if (IsMeshCard(board)) type = 6;
  if (board.family() != api::FAMILY_A5 || type >= kBySuperPodType.size()) return "";
  return fmt::format("topo/950/atlas_{}.json", kBySuperPodType.at(type));
}

Wiring WiringOf(const api::Hardware& hardware) {
  using enum Wiring::Rule;
  const api::Board& board = hardware.board();
  // By the highest ID, so that a missing chip does not change the shape.
  const int slots = hardware.chips().empty() ? 0 : hardware.chips().rbegin()->physical_id() + 1;
  if (board.family() == api::FAMILY_910 && slots > 4 && HasHccs(board)) return {kRings, 4};
  if (board.family() == api::FAMILY_910B && slots > 8 && HasHccs(board)) return {kRings, 8};
  if (board.family() == api::FAMILY_A3 || AllCardsAre(hardware, kAtlas300IDuo))
    return {kModules, 2};
  if (board.family() == api::FAMILY_310 || IsMeshCard(board)) return {kModules, 4};
  return {};
}

ResetReach ResetReachOf(const api::Board& board, std::string_view product) {
  if (board.family() == api::FAMILY_910 && HasHccs(board)) return {.block = 4};
  if (board.family() == api::FAMILY_910B && HasHccs(board)) return {.block = 256};
  if (board.family() == api::FAMILY_A3) return {.card = true, .brother_card = true};
  return {.card = IsProduct(product, kAtlas300IDuo)};
}

int ChipsPerNode(const api::Board& board) {
  if (board.mainboard_id() == 0x44) return 16;
  return IsOneOf(board.mainboard_id(), {0x46, 0x48}) ? 4 : 8;
}

bool HasSuperPodPorts(const api::Board& board) {
  return IsInRack(board) ? IsOneOf(board.mainboard_id(), {0x03, 0x07})
                         : IsOneOf(board.mainboard_id(), {0x25, 0x27});
}

bool HasVnpuTemplates(api::Family family) {
  return std::ranges::any_of(kTemplates, [&](const TemplateRow& row) {
    return std::ranges::count(row.families, family) > 0;
  });
}

const VnpuTemplate* FindVnpuTemplate(api::Family family, std::string_view name) {
  const auto* row = std::ranges::find_if(kTemplates, [&](const TemplateRow& each) {
    return each.shape.name == name && std::ranges::count(each.families, family) > 0;
  });
  return row == kTemplates.end() ? nullptr : &row->shape;
}

std::string_view LevelName(api::Level level) {
  constexpr std::array kNames = {"NormalNPU",          "NotHandleFault",  "SubHealthFault",
                                 "RestartRequest",     "RestartBusiness", "FreeRestartNPU",
                                 "RestartNPU",         "PreSeparateNPU",  "SeparateNPU",
                                 "ManuallySeparateNPU"};
  return kNames.at(level);
}

}  // namespace npud
