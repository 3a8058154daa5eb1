#include "common/base/backoff.h"

#include <gmock/gmock.h>

namespace npud {
namespace {

using namespace testing;

TEST(Backoff, DoublesUpToItsCapAndStartsAgain) {
  Backoff backoff(100ms, 300ms);
  for (const Duration step : {100ms, 200ms, 300ms, 300ms})
    EXPECT_THAT(backoff.Next(), AllOf(Ge(step / 2), Le(step)));
  backoff.Reset();
  EXPECT_LE(backoff.Next(), 100ms);
}

}  // namespace
}  // namespace npud
