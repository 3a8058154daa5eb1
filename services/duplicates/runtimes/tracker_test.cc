#include "services/duplicates/runtimes/tracker.h"

#include "e2e/fixtures/status_matchers.h"

namespace npud::duplicates {
namespace {

using testing::ElementsAre;
using testing::Key;

// Answers when the test says, so that events can be made to fall inside a scan.
struct StagedRuntime : Runtime {
  std::optional<Handle> Subscribe(Listener next) override {
    calls.emplace_back("subscribe");
    listener = std::move(next);
    return Handle();
  }
  Handle List(Listed done) override {
    calls.emplace_back("list");
    listed = std::move(done);
    return {};
  }
  Handle Inspect(const std::string& key, Inspected done) override {
    calls.push_back(key);
    inspected = std::move(done);
    return {};
  }

  std::vector<std::string> calls;
  Listener listener;
  Listed listed;
  Inspected inspected;
};

class Tracking : public testing::Test {
 protected:
  void AnswerList(std::set<std::string> keys) {
    std::exchange(runtime->listed, {})(std::move(keys));
  }
  void AnswerInspect(const absl::StatusOr<std::optional<Container>>& container = Container{
                         .visible_devices = "0"}) {
    std::exchange(runtime->inspected, {})(container);
  }

  Loop loop;
  StagedRuntime* runtime = new StagedRuntime;
  ContainerTracker tracker{loop, "test", std::unique_ptr<Runtime>(runtime), [] {}};
};

TEST_F(Tracking, EventsDuringAScanHaveTheLastWord) {
  EXPECT_THAT(runtime->calls, ElementsAre("subscribe", "list"));
  runtime->listener.on_change("old", false);
  runtime->listener.on_change("new", true);
  AnswerList({"old"});
  AnswerInspect();
  AnswerInspect();
  EXPECT_THAT(tracker.containers(), ElementsAre(Key("new")));
}

TEST_F(Tracking, AFailedFirstScanAndALostStreamAreBothMadeUpFor) {
  const auto scans_again = [&] {
    return loop.RunUntil([&] { return runtime->listed != nullptr; }, 30s);
  };
  std::exchange(runtime->listed, {})(absl::UnavailableError("down"));
  EXPECT_THAT(tracker.status(), FailsWith("down"));
  ASSERT_TRUE(scans_again());
  AnswerList({"a"});
  AnswerInspect();
  EXPECT_THAT(tracker.status(), IsOk());

  runtime->listener.on_end(absl::OkStatus());
  EXPECT_THAT(tracker.containers(), ElementsAre(Key("a")));
  runtime->calls.clear();
  ASSERT_TRUE(scans_again());
  AnswerList({"b"});
  AnswerInspect();
  EXPECT_THAT(runtime->calls, ElementsAre("subscribe", "list", "b"));
  EXPECT_THAT(tracker.containers(), ElementsAre(Key("b")));
}

TEST_F(Tracking, AContainerThatIsGoneOrUnreadableHidesNoOther) {
  AnswerList({"a", "b", "c"});
  AnswerInspect();
  AnswerInspect(absl::NotFoundError("gone"));
  AnswerInspect(absl::DataLossError("no spec"));
  EXPECT_TRUE(tracker.scanned());
  EXPECT_NE(tracker.containers().at("c"), nullptr);
  runtime->listener.on_change("d", true);
  AnswerInspect();
  EXPECT_THAT(tracker.status(), FailsWith("container a: no spec")) << "for as long as it runs";
  runtime->listener.on_change("a", false);
  EXPECT_TRUE(tracker.up());
}

}  // namespace
}  // namespace npud::duplicates
