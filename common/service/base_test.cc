#include <gmock/gmock.h>

#include "common/async/directory_watch.h"
#include "common/base/backoff.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/service/state_file.h"
#include "e2e/fixtures/scratch_dir.h"
#include "e2e/fixtures/status_matchers.h"
#include "protos/service.pb.h"

namespace npud {
namespace {

using namespace testing;

constexpr Duration kPatience = 60s;

TEST(Loop, ADroppedHandleIsNotCalledBackEvenIfItsTimeHasCome) {
  Loop loop;
  std::vector<int> calls;
  Handle second;
  const Handle first = loop.After(0ms, [&] {
    calls.push_back(1);
    second.Cancel();
  });
  second = loop.After(0ms, [&] { calls.push_back(2); });
  const Handle third = loop.After(5ms, [&] { calls.push_back(3); });
  ASSERT_TRUE(loop.RunUntil([&] { return calls.size() == 2; }, kPatience));
  EXPECT_THAT(calls, ElementsAre(1, 3));
}

TEST(Loop, ACoalescerRunsOnceForManyRequests) {
  Loop loop;
  int runs = 0;
  bool drained = false;
  Coalescer coalescer(loop, [&] { ++runs; });
  for (int i = 0; i < 3; ++i) coalescer.Request();
  loop.Post([&] { drained = true; });
  ASSERT_TRUE(loop.RunUntil([&] { return drained; }, kPatience));
  EXPECT_EQ(runs, 1);
}

TEST(Backoff, DoublesUpToItsCapAndStartsAgain) {
  Backoff backoff(100ms, 300ms);
  for (const Duration step : {100ms, 200ms, 300ms, 300ms})
    EXPECT_THAT(backoff.Next(), AllOf(Ge(step / 2), Le(step)));
  backoff.Reset();
  EXPECT_LE(backoff.Next(), 100ms);
}

TEST(Text, ListsAndNames) {
  EXPECT_THAT(SplitList(" a, b\r\n,,"), ElementsAre("a", "b"));
  EXPECT_EQ(ParseInteger<uint8_t>("256"), std::nullopt);
  EXPECT_EQ(ParseInteger<int>("1x"), std::nullopt);
  EXPECT_TRUE(IsPlainName("team.job_1-a"));
  for (const char* name : {"", "..", ".hidden", "a/b", "a b"})
    EXPECT_FALSE(IsPlainName(name)) << name;
}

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

std::vector<std::string> LinesLoggedBy(const Task& logging) {
  internal::CaptureStdout();
  logging();
  return SplitList(internal::GetCapturedStdout(), '\n');
}

TEST(Log, TextStaysOnOneLineOfBoundedLength) {
  log::Configure("test", /*json=*/true);
  std::string euros;
  for (int i = 0; i < 2000; ++i) euros += "€";
  const auto lines = LinesLoggedBy([&] { log::Info("{}", "\"a\nb\x1b" + euros); });
  ASSERT_THAT(lines, SizeIs(1));
  EXPECT_EQ(TextAt(ParseJson(lines[0]).value(), "message"),
            "\"a b " + euros.substr(0, size_t{3} * 1019));
}

TEST(Log, RepeatsAreLimited) {
  EXPECT_THAT(LinesLoggedBy([] {
                for (int i = 0; i < 100; ++i) log::Warning("again {}", i);
                log::Warning("something else");
                log::Debug("too fine");
              }),
              SizeIs(21));
}

}  // namespace
}  // namespace npud
