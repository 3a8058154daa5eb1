#include "services/sync/node/readmission.h"

#include <gmock/gmock.h>

#include "e2e/fixtures/test_node.h"
#include "services/sync/node/node_metadata.h"

namespace npud::sync {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Readmission, OnlyAChipThatWasTakenOffItsLabelIsReadmitted) {
  TestNode node(api::FAMILY_910B, 8);
  node.chip(1).set_awaits_readmission(true);
  node.chip(5).set_awaits_readmission(true);
  node.chip(2).set_network_awaits_readmission(true);
  EXPECT_THAT(Readmissions(node.state, JsonObject()), IsEmpty()) << "nothing was written yet";

  JsonObject stored = NodePatch(node.state, JsonObject(), 0);
  JsonObject& labels = stored["metadata"].as_object()["labels"].as_object();
  EXPECT_EQ(labels["huawei.com/Ascend910-Recover"], "1.5");
  EXPECT_THAT(Readmissions(node.state, stored), IsEmpty());
  labels["huawei.com/Ascend910-Recover"] = "5";
  labels.erase("huawei.com/Ascend910-NetworkRecover");
  EXPECT_THAT(Readmissions(node.state, stored),
              ElementsAre(Edit{.chip = 1, .scope = api::ReleaseRequest::READMIT_CHIP},
                          Edit{.chip = 2, .scope = api::ReleaseRequest::READMIT_NETWORK}));
}

}  // namespace
}  // namespace npud::sync
