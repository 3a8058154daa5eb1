#include "services/sync/device_info/lingering_faults.h"

#include <gmock/gmock.h>

#include "e2e/fixtures/test_node.h"

namespace npud::sync {
namespace {

TEST(LingeringFaults, AFaultIsShownForAWhileAfterItBegan) {
  TestNode node(api::FAMILY_910B, 1);
  const api::Hardware healthy = node.state.hardware;
  node.Raise(0, "AA", api::LEVEL_RESTART);
  LingeringFaults faults(5s);
  const Instant start;
  faults.Observe(node.state.hardware, start);
  faults.Observe(node.state.hardware, start + 1s);
  faults.Observe(healthy, start + 2s);
  EXPECT_EQ(faults.NextExpiry(start + 2s), start + 5s);
  EXPECT_EQ(faults.Apply(healthy, start + 4s)[0].level(), api::LEVEL_RESTART);
  EXPECT_EQ(faults.Apply(healthy, start + 5s)[0].level(), api::LEVEL_NORMAL);

  faults.Observe(node.state.hardware, start + 10s);
  faults.Observe(healthy, start + 20s);
  EXPECT_EQ(faults.Apply(healthy, start + 20s)[0].level(), api::LEVEL_NORMAL);
}

}  // namespace
}  // namespace npud::sync
