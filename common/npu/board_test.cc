#include "common/npu/board.h"

#include <gmock/gmock.h>

namespace npud {
namespace {

using namespace testing;

TEST(Board, KnowsEachSpellingOfAProduct) {
  const auto product = [](const char* name) {
    api::Chip chip;
    chip.set_product(name);
    return ProductOf(chip);
  };
  for (const char* name : {"Atlas 300I Duo", "A300I Duo", "Atlas 300I DuoA", "A300I DuoA"}) {
    EXPECT_TRUE(product(name).two_chips) << name;
  }
  EXPECT_FALSE(product("Atlas 300I Pro").two_chips);
  EXPECT_EQ(product("A300V Pro").mixed_insert_type, "Ascend310P-VPro");
}

TEST(Board, ABoardWithoutHccsHasNoRings) {
  api::Hardware hardware;
  hardware.mutable_board()->set_family(api::FAMILY_910B);
  hardware.add_chips()->set_physical_id(9);
  EXPECT_EQ(WiringOf(hardware).rule, Wiring::Rule::kRings);
  for (const uint32_t board : {0x10, 0x11, 0x12, 0x13, 0x28, 0x37}) {
    hardware.mutable_board()->set_board_id(board);
    EXPECT_EQ(WiringOf(hardware).rule, Wiring::Rule::kFlat) << board;
  }
}

}  // namespace
}  // namespace npud
