#include "common/npu/availability.h"

#include <gmock/gmock.h>

namespace npud {
namespace {

using namespace testing;

TEST(Availability, OnlyAFaultMakesAChipFaulty) {
  using enum Availability::State;
  api::Holdings held;
  held.add_holdings()->add_devices()->set_chip(0);
  api::Chip chip;
  const auto states = [&] { return std::pair(Assess(chip, {}).state, Assess(chip, held).state); };
  EXPECT_THAT(states(), Pair(kFree, kHeld));
  chip.set_level(api::LEVEL_SUB_HEALTH);
  EXPECT_THAT(states(), Pair(kFree, kHeld));
  chip.set_withheld("unknown");
  EXPECT_THAT(states(), Pair(kWithheld, kHeld));
  EXPECT_FALSE(Assess(chip, held).takes_new_pods());
  chip.set_level(api::LEVEL_PRE_SEPARATE);
  EXPECT_THAT(states(), Pair(kFaulty, kHeld));
  chip.set_level(api::LEVEL_RESTART_REQUEST);
  EXPECT_THAT(states(), Pair(kFaulty, kFaulty));
}

}  // namespace
}  // namespace npud
