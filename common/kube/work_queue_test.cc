#include "common/kube/work_queue.h"

#include "e2e/fixtures/manual_clock.h"
#include "e2e/fixtures/status_matchers.h"

namespace npud::kube {
namespace {

TEST(WorkQueue, MergesRepeatsAndRetriesFailures) {
  ManualClock clock;
  std::vector<std::string> runs;
  WorkQueue queue(clock.loop(), "test", [&](std::string key) -> Async<absl::Status> {
    runs.push_back(std::move(key));
    if (runs.size() == 2) queue.Add("b");  // While it runs.
    co_await Sleep(clock.loop(), 1ms);
    co_return runs.size() == 1 ? absl::UnavailableError("down") : absl::OkStatus();
  });
  for (const char* key : {"a", "b", "a", "b"}) queue.Add(key);
  clock.Advance(1h);
  EXPECT_THAT(runs, testing::ElementsAre("a", "b", "b", "a"));
}

}  // namespace
}  // namespace npud::kube
