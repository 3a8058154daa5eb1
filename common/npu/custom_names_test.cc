#include "common/npu/custom_names.h"

#include <gmock/gmock.h>

#include "e2e/fixtures/status_matchers.h"

namespace npud {
namespace {

using namespace testing;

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
