#include "services/sync/shadow/differences.h"

#include <gmock/gmock.h>

#include "e2e/fixtures/test_node.h"
#include "services/sync/device_info/device_info.h"

namespace npud::sync {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Differences, AreNotMadeByTimesOrUpstreamsKeys) {
  TestNode node(api::FAMILY_310, 2);
  node.Raise(1, "AA", api::LEVEL_SEPARATE);
  const JsonObject ours = DeviceInfoData(node.state, node.chips(), 1);
  const JsonObject list{
      {"huawei.com/Ascend310", "Ascend310-0"},
      {"huawei.com/Ascend310-Unhealthy", "Ascend310-1"},
      {"huawei.com/Ascend310P-Fault", R"([{"fault_type": "CardUnhealthy", "fault_code": "AA",
          "npu_name": "Ascend310-1", "fault_level": "SeparateNPU"}])"}};
  JsonObject config{{"DeviceInfo", JsonObject{{"DeviceList", list}, {"UpdateTime", 9}}},
                    {"SuperPodID", -2},
                    {"ServerIndex", -2}};
  EXPECT_THAT(Differences(ours, JsonObject{{kDeviceInfoKey, ToJson(config)}}), IsEmpty());
  config["ServerIndex"] = 4;
  EXPECT_THAT(Differences(ours, JsonObject{{kDeviceInfoKey, ToJson(config)}}),
              ElementsAre("ServerIndex: npud says -2, upstream says 4"));
  EXPECT_THAT(Differences(ours, nullptr), ElementsAre("upstream has published nothing"));
}

}  // namespace
}  // namespace npud::sync
