#include "common/npu/board.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace npud {
namespace {

struct BoardRow {
  api::Family family;
  // An empty list matches any ID.
  std::vector<uint32_t> boards, mainboards;
  BoardTraits traits;
};

// The first row that matches wins.
// clang-format off
const std::vector<BoardRow> kBoards = {
    {api::FAMILY_910, {0x01, 0x03, 0x06}, {}, {.has_hccs = false}},
    {api::FAMILY_910B, {0x28, 0x29}, {}, {.has_hccs = false, .accelerator_type = "card-910b-infer"}},
    {api::FAMILY_910B, {0x10, 0x11, 0x12, 0x13, 0x33, 0x37, 0x3C}, {}, {.has_hccs = false}},
    {api::FAMILY_A5, {0x1A, 0x1B, 0x1C}, {0x68}, {.card_type = "300I-Atlas350", .topology = "350_1"}},
    {api::FAMILY_A5, {0x1A, 0x1B, 0x1C}, {0x6C}, {.card_type = "300I-Atlas350-4p", .mesh = true, .topology = "350_3"}},
    {api::FAMILY_A5, {}, {0x03, 0x07}, {.uplinks_in_rack = true}},
    {api::FAMILY_A5, {}, {0x25, 0x27}, {.uplinks_alone = true}},
    {api::FAMILY_A5, {}, {0x44}, {.chip_slots = 16}},
    {api::FAMILY_A5, {}, {0x46, 0x48}, {.chip_slots = 4}},
};
// clang-format on

constexpr auto kProducts = std::to_array<ProductTraits>({
    {.name = "Atlas 300I Pro", .mixed_insert_type = "Ascend310P-IPro"},
    {.name = "Atlas 300V Pro", .mixed_insert_type = "Ascend310P-VPro"},
    {.name = "Atlas 300V", .board_id = 0x6E, .mixed_insert_type = "Ascend310P-V"},
    {.name = "Atlas 300I Duo", .board_id = 0x97, .two_chips = true},
    {.name = "Atlas 300I DuoA", .board_id = 0x99, .two_chips = true},
    {.name = "Atlas 200I SoC A1", .board_id = 0x1C7, .system_on_chip = true},
});

constexpr std::array kTopologyOfSuperPodType = {"850_1", "950_1", "950_2", "850_2",
                                                "850_3", "350_1", "350_3"};

}  // namespace

const BoardTraits& BoardTraitsOf(const api::Board& board) {
  static constexpr BoardTraits kOrdinary;
  const auto lists = [](const std::vector<uint32_t>& ids, uint32_t id) {
    return ids.empty() || std::ranges::count(ids, id) > 0;
  };
  const auto row = std::ranges::find_if(kBoards, [&](const BoardRow& each) {
    return each.family == board.family() && lists(each.boards, board.board_id()) &&
           lists(each.mainboards, board.mainboard_id());
  });
  return row == kBoards.end() ? kOrdinary : row->traits;
}

const ProductTraits& ProductOf(const api::Chip& chip) {
  static constexpr ProductTraits kOrdinary;
  const std::string_view name = chip.product();
  const auto* row = std::ranges::find_if(kProducts, [&](const ProductTraits& each) {
    // One build of the driver shortens "Atlas 300I Duo" to "A300I Duo".
    return name == each.name || (name.starts_with('A') && name.substr(1) == each.name.substr(6));
  });
  return row == kProducts.end() ? kOrdinary : *row;
}

bool AllProductsAre(const api::Hardware& hardware, bool ProductTraits::* trait) {
  return !hardware.chips().empty() && std::ranges::all_of(hardware.chips(), trait, ProductOf);
}

std::string_view ProductNameOf(const api::Board& board) {
  if (board.family() != api::FAMILY_310P || board.board_id() == 0) return "";
  const auto* row = std::ranges::find(kProducts, board.board_id(), &ProductTraits::board_id);
  return row == kProducts.end() ? "" : row->name;
}

bool IsVirtual(const api::Board& board) {
  return board.chip_name().find("vir") != std::string::npos;
}

bool IsInRack(const api::Board& board) {
  const uint32_t type = board.super_pod().type();
  return board.family() == api::FAMILY_A5 && (type == 1 || type == 2);
}

std::string TopologyFile(const api::Board& board) {
  std::string_view name = BoardTraitsOf(board).topology;
  if (const size_t type = board.super_pod().type(); name.empty()) {
    if (board.family() != api::FAMILY_A5 || type >= kTopologyOfSuperPodType.size()) return "";
    name = kTopologyOfSuperPodType.at(type);
  }
  return fmt::format("topo/950/atlas_{}.json", name);
}

Wiring WiringOf(const api::Hardware& hardware) {
  using enum Wiring::Rule;
  if (hardware.board().family() == api::FAMILY_UNKNOWN) return {};
  const FamilyTraits& family = TraitsOf(hardware);
  const BoardTraits& board = BoardTraitsOf(hardware.board());
  // By the highest ID, so that a missing chip does not change the shape.
  const int slots = hardware.chips().empty() ? 0 : hardware.chips().rbegin()->physical_id() + 1;
  if (family.ring_size > 0 && slots > family.ring_size && board.has_hccs) {
    return {kRings, family.ring_size};
  }
  if (board.mesh) return {kModules, 4};
  if (AllProductsAre(hardware, &ProductTraits::two_chips)) return {kModules, 2};
  return family.module_size > 0 ? Wiring{kModules, family.module_size} : Wiring{};
}

}  // namespace npud
