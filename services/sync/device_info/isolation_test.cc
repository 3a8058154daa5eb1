#include "services/sync/device_info/isolation.h"

#include <gmock/gmock.h>

#include "e2e/fixtures/test_node.h"

namespace npud::sync {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(Isolation, EditsAreWhatDiffersFromTheListLastWritten) {
  const TestNode node(api::FAMILY_910B, 4);
  const auto edits = [&](const Json& list) {
    const JsonObject annotations{{kLastIsolatedAnnotation, "Ascend910-0,Ascend910-1"}};
    return IsolationEdits(node.state, {{"metadata", JsonObject{{"annotations", annotations}}},
                                       {"data", JsonObject{{kIsolatedKey, list}}}});
  };
  EXPECT_THAT(edits(" ascend910-1 ,\r\nASCEND910-0,\n"), IsEmpty());
  EXPECT_THAT(edits("\uFEFFAscend910-1\uFF0CAscend910-0;"), IsEmpty());
  EXPECT_THAT(edits("Ascend910-1 Ascend910-3,Ascend910-9,Ascend310-2"),
              ElementsAre(Edit{.chip = 0}, Edit{.chip = 3, .isolate = true}));
  EXPECT_THAT(edits(nullptr), IsEmpty()) << "a missing key releases nothing";
}

}  // namespace
}  // namespace npud::sync
