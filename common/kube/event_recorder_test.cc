#include "common/kube/event_recorder.h"

#include "e2e/fixtures/scripted_api.h"

namespace npud::kube {
namespace {

using testing::Not;
using testing::StartsWith;

class EventRecorderTest : public ScriptedApi {
 protected:
  void Record(const std::string& subject, int64_t millis = 1000) {
    recorder.Record({.about = NodeRef("node"),
                     .name = subject + "." + std::to_string(millis),
                     .reason = "Occur",
                     .message = subject,
                     .unix_millis = millis});
  }
  Json AcceptEvent(const std::string& method) {
    const ScriptedServer::Request request = Next();
    EXPECT_THAT(request.head, StartsWith(method + " /api/v1/namespaces/kube-system/events"));
    request.Answer(200, JsonObject{});
    return *ParseJson(request.body);
  }

  EventRecorder recorder{client, "test", "node"};
};

TEST_F(EventRecorderTest, EventsSurviveAnOutageAndRepeatsRaiseACount) {
  Record("chip-1");
  Record("chip-2");
  Next().Answer(503, Failure(503));
  Record("chip-1", 2000);
  const Json first = AcceptEvent("POST");
  EXPECT_EQ(NameOf(first), "chip-1.1000");
  EXPECT_EQ(TextAt(first, "eventTime"), "1970-01-01T00:00:01.000000Z");
  EXPECT_EQ(IntAt(first, "series", "count"), 2);
  EXPECT_EQ(NameOf(AcceptEvent("POST")), "chip-2.1000");
  Record("chip-1", 3000);
  EXPECT_EQ(IntAt(AcceptEvent("PATCH"), "series", "count"), 3);
  Record("chip-2", 700000);
  EXPECT_EQ(NameOf(AcceptEvent("POST")), "chip-2.700000") << "ten minutes end a series";
}

TEST_F(EventRecorderTest, EventsGiveOtherWritesAHeadStart) {
  const Instant start = clock.Now();
  Record("chip-1");
  AcceptEvent("POST");
  EXPECT_GE(clock.Now() - start, 1s);
  EXPECT_LE(clock.Now() - start, 3s);
}

TEST_F(EventRecorderTest, AnEventThatIsDeniedAgainAndAgainIsGivenUp) {
  Record("over-quota");
  Record("next");
  for (int i = 0; i < 5; ++i) Next().Answer(403, Failure(403));
  EXPECT_EQ(NameOf(AcceptEvent("POST")), "next.1000");
}

TEST_F(EventRecorderTest, EventsPastTheBoundAreCountedInOne) {
  for (size_t i = 0; i < EventRecorder::kMostWaiting + 40; ++i) Record(std::to_string(i));
  bool written = false;
  recorder.WhenWritten([&] { written = true; });
  for (size_t i = 0; i < EventRecorder::kMostWaiting; ++i) AcceptEvent("POST");
  EXPECT_FALSE(written);
  const Json rest = AcceptEvent("POST");
  EXPECT_EQ(TextAt(rest, "reason"), "EventsAggregated");
  EXPECT_EQ(IntAt(rest, "series", "count"), 40);
  EXPECT_TRUE(Soon([&] { return written; }));
}

TEST_F(EventRecorderTest, EventsSlowDownAfterABurstAndARefusedOneBlocksNothing) {
  for (int i = 0; i <= 64; ++i) Record("chip-" + std::to_string(i));
  Next().Answer(422, Failure(422));
  const Instant start = clock.Now();
  EXPECT_THAT(NameOf(AcceptEvent("POST")), Not(StartsWith("chip-0")));
  for (int i = 2; i < 64; ++i) AcceptEvent("POST");
  EXPECT_EQ(clock.Now(), start);
  AcceptEvent("POST");
  EXPECT_EQ(clock.Now() - start, 3s);
}

}  // namespace
}  // namespace npud::kube
