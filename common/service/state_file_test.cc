#include "common/service/state_file.h"

#include <gmock/gmock.h>

#include "e2e/fixtures/scratch_dir.h"
#include "e2e/fixtures/status_matchers.h"
#include "protos/service.pb.h"

namespace npud {
namespace {

using namespace testing;

constexpr Duration kPatience = 60s;

class StateFileTest : public Test {
 protected:
  absl::Status Save(StateFile& file, const std::string& text) {
    state.set_not_ready(text);
    std::optional<absl::Status> result;
    file.Save(state, [&](const absl::Status& status) { result = status; });
    loop.RunUntil([&] { return result.has_value(); }, kPatience);
    return result.value();
  }

  ScratchDir scratch;
  Path path = scratch / "state";
  Loop loop;
  api::Report state;
};

// Later releases must go on reading these bytes.
TEST_F(StateFileTest, HasAStableFormat) {
  StateFile file(loop, path, 1);
  EXPECT_TRUE(absl::IsNotFound(file.Load(state)));
  ASSERT_THAT(Save(file, "hello"), IsOk());
  EXPECT_THAT(ReadFile(path), IsOkAndHolds("npud-state 1 99e34018\n\n\5hello"));
  state.Clear();
  EXPECT_THAT(StateFile(loop, path, 1).Load(state), IsOk());
  EXPECT_EQ(state.not_ready(), "hello");
}

TEST_F(StateFileTest, EveryTruncationAndAnotherVersionAreSetAside) {
  StateFile later(loop, path, 2);
  ASSERT_THAT(Save(later, "hello"), IsOk());
  const std::string whole = ReadFile(path).value();
  for (size_t size = 0; size <= whole.size(); ++size) {
    scratch.Write("state", whole.substr(0, size));
    EXPECT_TRUE(absl::IsDataLoss(StateFile(loop, path, size == whole.size() ? 1 : 2).Load(state)))
        << size;
    EXPECT_THAT(ReadFile(scratch / "state.damaged"), IsOkAndHolds(whole.substr(0, size)));
  }
}

TEST_F(StateFileTest, AFailedWriteIsReportedAndRetried) {
  StateFile file(loop, scratch / "folder/state", 1);
  EXPECT_THAT(Save(file, "hello"), FailsWith("cannot write"));
  ASSERT_THAT(MakeDirectories(scratch / "folder"), IsOk());
  EXPECT_TRUE(loop.RunUntil([&] { return file.saved(); }, kPatience));
}

}  // namespace
}  // namespace npud
