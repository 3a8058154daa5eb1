#include "common/npu/devices.h"

#include <gmock/gmock.h>

#include "e2e/fixtures/status_matchers.h"

namespace npud {
namespace {

using namespace testing;

TEST(Devices, AChipWithAVnpuOfUnknownTemplateIsNotOfferedWhole) {
  api::Hardware hardware;
  hardware.mutable_board()->set_family(api::FAMILY_910);
  for (const char* shape : {"vir01", "vir99"}) {
    api::Chip& chip = *hardware.add_chips();
    chip.set_physical_id(hardware.chips_size());
    chip.add_vnpus()->set_template_name(shape);
    chip.mutable_vnpus(0)->set_id(100);
  }
  Settings settings{};
  settings.allocation.preset_vnpus = true;
  EXPECT_THAT(ListDevices(hardware, settings),
              IsOkAndHolds(ElementsAre(Field(&OfferedDevice::id, "Ascend910-1c-100-1"))));
}

}  // namespace
}  // namespace npud
