#include "services/sync/jobs/job_mirror.h"

#include <gmock/gmock.h>

#include "e2e/fixtures/scratch_dir.h"
#include "e2e/fixtures/status_matchers.h"

namespace npud::sync {
namespace {

TEST(MirrorFiles, FollowsNothingThatAJobPlants) {
  const ScratchDir scratch;
  const Path victim = scratch.Write("host/reset.json", "precious");
  const Path folder = scratch / "job";
  create_directory_symlink(victim.parent_path(), folder);
  ASSERT_THAT(MirrorFiles(folder, {{"reset.json", "one"}}), IsOk());
  EXPECT_FALSE(is_symlink(folder));

  remove(folder / "reset.json");
  create_symlink(victim, folder / "reset.json");
  create_symlink(victim, folder / ".reset.json.new");
  create_directory_symlink(victim.parent_path(), folder / "gone");
  scratch.Write("job/restartType/a-folder");
  ASSERT_THAT(MirrorFiles(folder, {{"reset.json", "two"}, {"restartType", "x"}, {"gone", {}}}),
              IsOk());
  EXPECT_THAT(ReadFile(folder / "reset.json"), IsOkAndHolds("two"));
  EXPECT_THAT(ReadFile(folder / "restartType"), IsOkAndHolds("x"));
  EXPECT_THAT(ReadFile(victim), IsOkAndHolds("precious"));
  EXPECT_EQ(static_cast<int>(status(folder / "reset.json").permissions()), 0644);
  EXPECT_EQ(static_cast<int>(status(folder).permissions()) & 0722, 0700);
}

}  // namespace
}  // namespace npud::sync
