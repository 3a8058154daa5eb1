#include "common/npu/family.h"

#include <absl/strings/ascii.h>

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
     .module_size = 4,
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
     .mixed_insert = true,
     .device_nodes = kCommonNodes},
    {.family = api::FAMILY_910,
     .name = "910",
     .type = "Ascend910",
     .server_type_label = "Ascend910",
     .accelerator_label = "huawei-Ascend910",
     .configuration_annotation = k910Configuration,
     .has_hbm = true,
     .has_network = true,
     .runs_jobs = true,
     .ring_size = 4,
     .reset_block = 4,
     .device_nodes = kCommonNodes},
    {.family = api::FAMILY_910B,
     .name = "910B",
     .type = "Ascend910",
     .server_type_label = "Ascend910B",
     .accelerator_label = "huawei-Ascend910",
     .configuration_annotation = k910Configuration,
     .has_hbm = true,
     .has_network = true,
     .runs_jobs = true,
     .dynamic_vnpus = true,
     .ring_size = 8,
     .reset_block = 256,
     .device_nodes = kCommonNodes},
    {.family = api::FAMILY_A3,
     .name = "A3",
     .type = "Ascend910",
     .server_type_label = "Ascend910A3",
     .accelerator_label = "huawei-Ascend910",
     .server_type_annotation = "A3",
     .configuration_annotation = k910Configuration,
     .has_hbm = true,
     .has_network = true,
     .runs_jobs = true,
     .joins_super_pods = true,
     .dynamic_vnpus = true,
     .has_switches = true,
     .die_policy = true,
     .module_size = 2,
     .resets_two_cards = true,
     .out_of_band_reset = true,
     .device_nodes = kCommonNodes},
    {.family = api::FAMILY_A5,
     .name = "A5",
     .type = "npu",
     .server_type_label = "npu",
     .accelerator_label = "huawei-npu",
     .server_type_annotation = "npu",
     .configuration_annotation = "ascend.kubectl.kubernetes.io/ascend-npu-configuration",
     .has_hbm = true,
     .has_network = true,
     .runs_jobs = true,
     .addressed_by_logic_id = true,
     .has_card_ids = false,
     .joins_super_pods = true,
     .publishes_position = true,
     .owns_server_type_label = true,
     .may_have_dpus = true,
     .unified_bus = true,
     .device_nodes = kCommonNodes},
});

constexpr std::array kA3Boards = {0xB0U, 0xB1U, 0xB2U, 0xB3U, 0xB4U, 0x81U, 0x83U, 0xD1U, 0xD3U};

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
  if (std::ranges::count(kA3Boards, board_id) > 0) return api::FAMILY_A3;
  if (numbered("910B") || numbered("A2G")) return api::FAMILY_910B;  // a bare 910B is a 910
  if (chip_name.starts_with("910")) return api::FAMILY_910;
  return api::FAMILY_UNKNOWN;
}

}  // namespace npud
