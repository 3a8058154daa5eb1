#include "common/async/folder_watcher.h"

#include <gmock/gmock.h>

#include "e2e/fixtures/scratch_dir.h"
#include "e2e/fixtures/status_matchers.h"

namespace npud {
namespace {

using namespace testing;

constexpr Duration kPatience = 60s;

TEST(FolderWatcher, NamesWhatChanged) {
  const ScratchDir scratch;
  Loop loop;
  std::string last;
  int changes = 0;
  const auto note = [&](std::string_view name) { return (last = name) == "news"; };
  const FolderWatcher watcher(loop, scratch.path(), {note}, [&] { ++changes; });
  scratch.Write("other");
  EXPECT_TRUE(loop.RunUntil([&] { return last == "other"; }, kPatience));
  EXPECT_EQ(changes, 0);
  scratch.Write("news");
  EXPECT_TRUE(loop.RunUntil([&] { return changes > 0; }, kPatience));
}

TEST(FolderWatcher, FollowsAFolderThatComesLateAndIsMadeAnew) {
  const ScratchDir scratch;
  Loop loop;
  int changes = 0;
  const FolderWatcher watcher(loop, scratch / "late", {}, [&] { ++changes; });
  for (int i = 0; i < 2; ++i) {
    EXPECT_THAT(watcher.status(), FailsWith("cannot watch"));
    changes = 0;
    scratch.Write("late/file");
    ASSERT_TRUE(loop.RunUntil([&] { return watcher.status().ok() && changes > 0; }, kPatience));
    ASSERT_THAT(RemoveAll(scratch / "late"), IsOk());
    ASSERT_TRUE(loop.RunUntil([&] { return !watcher.status().ok(); }, kPatience));
  }
}

}  // namespace
}  // namespace npud
