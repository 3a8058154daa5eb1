#include "services/plugin/inventory/inventory.h"

#include <gmock/gmock.h>

#include "common/settings/load.h"

namespace npud::plugin {
namespace {

TEST(Inventory, OnlyAChangeOfHealthIsTakenInPlace) {
  api::Hardware hardware;
  hardware.mutable_board()->set_family(api::FAMILY_910B);
  for (int id = 0; id < 2; ++id) hardware.add_chips()->set_physical_id(id);
  Inventory inventory = Inventory::Of(hardware, settings::Parse("").value()).value();

  hardware.mutable_chips(1)->set_level(api::LEVEL_RESTART);
  hardware.mutable_chips(1)->add_faults()->set_code("80E01801");
  EXPECT_TRUE(inventory.UpdateHealth(hardware));
  EXPECT_EQ(inventory.hardware.chips(1).level(), api::LEVEL_RESTART);

  const auto is_refused = [&](void (*change)(api::Hardware&)) {
    api::Hardware other = hardware;
    other.mutable_chips(0)->set_level(api::LEVEL_RESTART);
    change(other);
    return !inventory.UpdateHealth(other) && inventory.hardware.chips(0).level() == api::Level{};
  };
  EXPECT_TRUE(is_refused([](auto& other) { other.mutable_chips()->RemoveLast(); }));
  EXPECT_TRUE(is_refused([](auto& other) { other.mutable_chips(1)->set_logic_id(7); }));
  EXPECT_TRUE(is_refused([](auto& other) { other.mutable_chips(1)->add_vnpus(); }));
  EXPECT_TRUE(is_refused([](auto& other) { other.mutable_board()->set_family(api::FAMILY_910); }));
}

}  // namespace
}  // namespace npud::plugin
