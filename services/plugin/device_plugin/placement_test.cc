#include "services/plugin/device_plugin/placement.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <map>
#include <random>
#include <set>

#include "common/npu/board.h"

namespace npud::plugin {
namespace {

using namespace testing;

api::Hardware Node(api::Family family, int chips, const std::string& product = "",
                   uint32_t board = 0, uint32_t mainboard = 0) {
  api::Hardware hardware;
  hardware.mutable_board()->set_family(family);
  hardware.mutable_board()->set_board_id(board);
  hardware.mutable_board()->set_mainboard_id(mainboard);
  for (int id = 0; id < chips; ++id) {
    api::Chip& chip = *hardware.add_chips();
    chip.set_physical_id(id);
    chip.set_product(product);
  }
  return hardware;
}

std::vector<int> Choose(const api::Hardware& node, const std::vector<int>& free, int size) {
  std::vector<FreeChip> chips;
  chips.reserve(free.size());
  for (const int id : free) chips.push_back({id});
  return Place(WiringOf(node), chips, size);
}

TEST(Placement, A910PrefersRingsWithOneThenThreeThenTwoThenFourFree) {
  const api::Hardware node = Node(api::FAMILY_910, 8);
  EXPECT_THAT(Choose(node, {0, 1, 2, 7}, 1), ElementsAre(7));
  EXPECT_THAT(Choose(node, {0, 1, 5, 6, 7}, 1), ElementsAre(5));
  EXPECT_THAT(Choose(node, {0, 1, 2, 3, 6, 7}, 1), ElementsAre(6));
  EXPECT_THAT(Choose(node, {0, 1, 2, 3, 6, 7}, 2), ElementsAre(6, 7));
  EXPECT_THAT(Choose(node, {0, 1, 2, 4, 5, 6, 7}, 2), ElementsAre(4, 5));
  EXPECT_THAT(Choose(node, {1, 2, 3, 4, 5, 6, 7}, 4), ElementsAre(4, 5, 6, 7));
}

TEST(Placement, Sixteen910BsFillOneRingOrPairAcrossBoth) {
  const api::Hardware node = Node(api::FAMILY_910B, 16);
  EXPECT_THAT(Choose(node, {0, 1, 2, 3, 4, 9, 12, 13}, 3), ElementsAre(9, 12, 13));
  EXPECT_THAT(Choose(node, {1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 14, 15}, 10),
              ElementsAre(1, 3, 4, 5, 6, 9, 11, 12, 13, 14));
}

TEST(Placement, ModulesStayWholeAndBrokenOnesAreFilledFirst) {
  EXPECT_THAT(Choose(Node(api::FAMILY_A3, 16), {0, 1, 5}, 1), ElementsAre(5));
  EXPECT_THAT(Choose(Node(api::FAMILY_A3, 16), {1, 2, 4, 5, 8, 9}, 4), ElementsAre(4, 5, 8, 9));
  EXPECT_THAT(Choose(Node(api::FAMILY_310P, 8, "A300I Duo"), {0, 1, 2, 3, 7}, 3),
              ElementsAre(0, 1, 7));
  EXPECT_THAT(Choose(Node(api::FAMILY_A5, 8, "", 0x1A, 0x6C), {0, 1, 2, 3, 5, 6, 7}, 2),
              ElementsAre(5, 6));
  EXPECT_THAT(Choose(Node(api::FAMILY_910B, 8), {6, 2, 7, 3}, 2), ElementsAre(2, 3));
}

TEST(Placement, LinksThenNumaNodesBreakTies) {
  EXPECT_THAT(Place({}, {{0, 0}, {1, 1}, {2, 2}, {3, 2}}, 2), ElementsAre(2, 3));
  EXPECT_THAT(Place({}, {{0, 0}, {1, 1}, {2, 2}, {3, 2, /*link_ok=*/false}}, 2), ElementsAre(0, 1));
}

// The rules of placement.h, applied to one whole choice.
std::array<int, 7> Score(const Wiring& wiring, const std::vector<FreeChip>& free,
                         const std::vector<FreeChip>& chosen) {
  const bool rings = wiring.rule == Wiring::Rule::kRings;
  const bool across = rings && std::ssize(chosen) > wiring.group_size;
  std::map<int, int> taken;
  std::set<int> numa_nodes;
  int unpaired = 0;
  int bad_links = 0;
  int ids = 0;
  for (const FreeChip& chip : chosen) {
    ++taken[chip.id / wiring.group_size];
    numa_nodes.insert(chip.numa_node);
    const auto faces = [&](const FreeChip& other) {
      return std::abs(other.id - chip.id) == wiring.group_size && other.link_ok;
    };
    unpaired += across && !(chip.link_ok && std::ranges::any_of(free, faces)) ? 1 : 0;
    bad_links += chip.link_ok ? 0 : 1;
    ids += chip.id;
  }
  int left_over = 0;
  for (const auto& [group, count] : taken) {
    const auto in_group = [&](const FreeChip& chip) {
      return chip.id / wiring.group_size == group;
    };
    const int left = static_cast<int>(std::ranges::count_if(free, in_group)) - count;
    left_over += rings && wiring.group_size == 4 && (left == 1 || left == 2) ? 3 - left : left;
  }
  const int imbalance = across ? std::abs(taken[0] - taken[1]) : 0;
  return {static_cast<int>(taken.size()),
          imbalance,
          unpaired,
          left_over,
          bad_links,
          across ? 0 : static_cast<int>(numa_nodes.size()),
          ids};
}

std::array<int, 7> BestByExhaustiveSearch(const Wiring& wiring, const std::vector<FreeChip>& free,
                                          int size) {
  std::optional<std::array<int, 7>> best;
  for (unsigned set = 0; set < 1U << free.size(); ++set) {
    if (std::popcount(set) != size) continue;
    std::vector<FreeChip> chosen;
    for (size_t i = 0; i < free.size(); ++i) {
      if ((set >> i & 1U) != 0 || free[i].required) chosen.push_back(free[i]);
    }
    if (std::ssize(chosen) != size) continue;
    const auto score = Score(wiring, free, chosen);
    if (!best || score < *best) best = score;
  }
  return best.value();
}

TEST(Placement, IsAsGoodAsExhaustiveSearchOnEveryFamily) {
  std::vector nodes = {Node(api::FAMILY_910B, 16), Node(api::FAMILY_A3, 16),
                       Node(api::FAMILY_310, 16), Node(api::FAMILY_310P, 12, "Atlas 300I Duo"),
                       Node(api::FAMILY_A5, 16, "", 0x1A, 0x6C)};
  for (const FamilyTraits& traits : Families()) nodes.push_back(Node(traits.family, 8));
  std::mt19937 random(GTEST_FLAG_GET(random_seed));
  for (const api::Hardware& node : nodes) {
    const Wiring wiring = WiringOf(node);
    for (int trial = 0; trial < 100; ++trial) {
      std::vector<FreeChip> free;
      for (int id = 0; id < node.chips_size(); ++id) {
        if (id == trial % 8 || random() % 4 != 0)
          free.push_back({id, (id + trial) / 3 % 4, random() % 5 != 0});
      }
      std::ranges::shuffle(free, random);
      const int size = 1 + static_cast<int>(random() % free.size());
      for (int i = 0; i < std::min(size, trial % 3); ++i) free[i].required = true;

      const std::vector<int> ids = Place(wiring, free, size);
      std::vector<FreeChip> chosen = free;
      std::erase_if(chosen,
                    [&](const FreeChip& chip) { return std::ranges::count(ids, chip.id) == 0; });
      SCOPED_TRACE(Message() << TraitsOf(node).name << " x " << node.chips_size() << ", trial "
                             << trial);
      ASSERT_THAT(chosen, SizeIs(size));
      ASSERT_EQ(std::ranges::count(chosen, true, &FreeChip::required), std::min(size, trial % 3));
      ASSERT_EQ(Score(wiring, free, chosen), BestByExhaustiveSearch(wiring, free, size));
    }
  }
}

}  // namespace
}  // namespace npud::plugin
