#include "common/npu/family.h"

#include <gmock/gmock.h>

namespace npud {
namespace {

using namespace testing;

TEST(Family, IsRecognisedByNameAndBoard) {
  EXPECT_EQ(RecogniseFamily("910B3", 0xB1), api::FAMILY_A3);
  EXPECT_EQ(RecogniseFamily("910B3", 0), api::FAMILY_910B);
  EXPECT_EQ(RecogniseFamily("910B", 0), api::FAMILY_910);
  EXPECT_EQ(RecogniseFamily("I2A", 0), api::FAMILY_310P);
  EXPECT_EQ(RecogniseFamily("Ascend310B1", 0), api::FAMILY_310B);
  EXPECT_EQ(RecogniseFamily("310B4", 0x81), api::FAMILY_310B) << "a board ID that A3 has too";
  EXPECT_EQ(RecogniseFamily("Ascend950PR", 0), api::FAMILY_A5);
  EXPECT_EQ(RecogniseFamily("820", 0), api::FAMILY_UNKNOWN);
  for (const FamilyTraits& traits : Families()) EXPECT_EQ(&TraitsOf(traits.family), &traits);
}

}  // namespace
}  // namespace npud
