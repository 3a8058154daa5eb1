#include "common/base/files.h"

#include <gmock/gmock.h>

#include "e2e/fixtures/scratch_dir.h"
#include "e2e/fixtures/status_matchers.h"

namespace npud {
namespace {

using namespace testing;

TEST(Files, ReplacingFollowsNoSymlinkAndReadingHasALimit) {
  const ScratchDir scratch;
  const Path precious = scratch.Write("precious", "untouched");
  create_symlink(precious, scratch / "file");
  create_symlink(precious, scratch / ".file.new");
  ASSERT_THAT(ReplaceFile(scratch / "file", "new"), IsOk());
  EXPECT_THAT(ReadFile(scratch / "file", 3), IsOkAndHolds("new"));
  EXPECT_THAT(ReadFile(precious), IsOkAndHolds("untouched"));
  EXPECT_THAT(ReadFile(precious, 8), FailsWith("larger than the limit of 8 bytes"));
}

}  // namespace
}  // namespace npud
