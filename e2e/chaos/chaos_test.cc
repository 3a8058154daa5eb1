#include "e2e/chaos/run.h"
#include "e2e/harness/scenario.h"

namespace npud::chaos {
namespace {

TEST(Chaos, ThePromisesHoldThroughEveryQuickKindOfTrouble) {
  SKIP_IF_MISSING(e2e::Cluster::Missing());
  EXPECT_NO_THROW(RunChaos({.seed = static_cast<unsigned>(GTEST_FLAG_GET(random_seed))},
                           /*events=*/0, /*slow=*/false));
}

}  // namespace
}  // namespace npud::chaos
