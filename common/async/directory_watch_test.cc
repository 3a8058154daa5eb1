#include "common/async/directory_watch.h"

#include <gmock/gmock.h>

#include "e2e/fixtures/scratch_dir.h"
#include "e2e/fixtures/status_matchers.h"

namespace npud {
namespace {

using namespace testing;

constexpr Duration kPatience = 60s;

TEST(DirectoryWatch, NamesWhatChanged) {
  const ScratchDir scratch;
  Loop loop;
  std::string last;
  const auto watch =
      WatchDirectory(loop, scratch.path(), [&](std::string_view name) { last = name; });
  scratch.Write("news");
  EXPECT_TRUE(loop.RunUntil([&] { return last == "news"; }, kPatience));
  EXPECT_THAT(WatchDirectory(loop, scratch / "missing", nullptr).status(),
              FailsWith("cannot watch"));
}

}  // namespace
}  // namespace npud
