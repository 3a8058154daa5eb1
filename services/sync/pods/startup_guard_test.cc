#include "services/sync/pods/startup_guard.h"

#include <gmock/gmock.h>

namespace npud::sync {
namespace {

using enum StartupGuard::Verdict;

TEST(StartupGuard, AListCountsOnceItHasStoppedGrowing) {
  StartupGuard guard;
  Instant now;
  EXPECT_EQ(guard.Observe({}, now += 1h), kNoneFromApiServer);
  EXPECT_EQ(guard.Observe({"a"}, now += 1h), kMayGrow);
  EXPECT_EQ(guard.Observe({"a", "b"}, now += 500ms), kMayGrow);
  EXPECT_EQ(guard.Observe({"a", "b"}, now += 499ms), kMayGrow);
  EXPECT_EQ(guard.Observe({"a", "b"}, now += 1ms), kComplete);
  EXPECT_EQ(guard.Observe({"a", "b", "c"}, now), kComplete) << "a new pod must be known at once";

  EXPECT_EQ(guard.Observe({"a"}, now += 5s), kMayGrow) << "kubelet may have restarted";
  EXPECT_EQ(guard.Observe({"a", "b", "c"}, now += 1ms), kComplete);
  EXPECT_EQ(guard.Observe({"a"}, now += 5s), kMayGrow);
  EXPECT_EQ(guard.Observe({"a"}, now += 500ms), kComplete);

  EXPECT_EQ(guard.Observe({"a", "d"}, now), kComplete);
  guard.OnDeleted("d");
  EXPECT_EQ(guard.Observe({"a"}, now), kComplete);
}

TEST(StartupGuard, StaticPodsDoNotCount) {
  StartupGuard::Uids uids;
  for (const char* source : {"api", "file", "http"}) {
    const JsonObject annotations{{"kubernetes.io/config.source", source}};
    StartupGuard::AddUnlessStatic(
        JsonObject{{"metadata", JsonObject{{"uid", source}, {"annotations", annotations}}}}, uids);
  }
  EXPECT_THAT(uids, testing::ElementsAre("api"));
}

}  // namespace
}  // namespace npud::sync
