#include <gmock/gmock.h>

#include "common/npu/availability.h"
#include "common/npu/custom_names.h"
#include "common/npu/devices.h"
#include "common/npu/family.h"
#include "e2e/fixtures/status_matchers.h"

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

TEST(Family, KnowsEachSpellingOfAProduct) {
  for (const char* name : {"Atlas 300I Duo", "A300I Duo", "Atlas 300I DuoA", "A300I DuoA"}) {
    EXPECT_TRUE(IsProduct(name, kAtlas300IDuo)) << name;
  }
  EXPECT_FALSE(IsProduct("Atlas 300I Pro", kAtlas300IDuo));
  EXPECT_EQ(MixedInsertType("A300V Pro"), "Ascend310P-VPro");
}

TEST(Family, ABoardWithoutHccsHasNoRings) {
  api::Hardware hardware;
  hardware.mutable_board()->set_family(api::FAMILY_910B);
  hardware.add_chips()->set_physical_id(9);
  EXPECT_EQ(WiringOf(hardware).rule, Wiring::Rule::kRings);
  for (const uint32_t board : {0x10, 0x11, 0x12, 0x13, 0x28, 0x37}) {
    hardware.mutable_board()->set_board_id(board);
    EXPECT_EQ(WiringOf(hardware).rule, Wiring::Rule::kFlat) << board;
  }
}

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

TEST(CustomNames, TranslateChipsAndSharesBothWaysAndNothingElse) {
  const CustomNames names =
      CustomNames::Parse(
          "\xEF\xBB\xBF[{\"resourcetype\": \"Ascend310P\",\r\n"
          R"("DevicePublicType": " example.com/infer ", "DevicePublicNamePre": "infer-"}])")
          .value();
  const std::string built_in =
      R"({"Ascend310P-0":1} Ascend310P-1-7,Ascend310P-2c-100-0,Ascend310P-V-0)";
  const std::string custom = R"({"infer-0":1} infer-1-7,Ascend310P-2c-100-0,Ascend310P-V-0)";
  EXPECT_EQ(names.PublicDevices(built_in), custom);
  EXPECT_EQ(names.BuiltInDevices(custom), built_in);
  EXPECT_EQ(names.PublicResource("huawei.com/Ascend310P-Unhealthy"), "example.com/infer-Unhealthy");
  EXPECT_EQ(names.PublicResource("huawei.com/Ascend310P-2c"), "huawei.com/Ascend310P-2c");
  EXPECT_EQ(names.BuiltInResource("example.com/infer"), "huawei.com/Ascend310P");
}

TEST(CustomNames, EmptyEntriesDoNothingAndBadOnesAreNamed) {
  EXPECT_EQ(CustomNames::Parse(R"([{"ResourceType": "Ascend910", "DevicePublicType": ""}])")
                ->PublicDevices("Ascend910-0"),
            "Ascend910-0");
  EXPECT_THAT(
      CustomNames::Parse(R"([{"ResourceType": "Ascend910", "DevicePublicType": "a b"}])").status(),
      FailsWith("DevicePublicType \"a b\" must match"));
  EXPECT_THAT(CustomNames::Parse("{}").status(), FailsWith("expected an array"));
}

}  // namespace
}  // namespace npud
