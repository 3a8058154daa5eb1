#include "common/kube/cluster.h"

#include "e2e/fixtures/scripted_server.h"
#include "e2e/fixtures/status_matchers.h"

namespace npud::kube {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

Json Pod(const std::string& name, const std::string& version) {
  return JsonObject{
      {"metadata", {{"namespace", "ns"}, {"name", name}, {"resourceVersion", version}}}};
}

Json List(JsonArray items, const std::string& version, const std::string& next = "") {
  return {{"metadata", {{"resourceVersion", version}, {"continue", next}}},
          {"items", std::move(items)}};
}

Json Change(const std::string& type, Json object) {
  return {{"type", type}, {"object", std::move(object)}};
}

Json Failure(int code, const std::string& reason = "") {
  return {{"kind", "Status"}, {"code", code}, {"reason", reason}};
}

class Api : public testing::Test {
 protected:
  void Connect(Cluster::Options options) {
    options.events.node = "node";
    options.events.head_start = head_start;
    cluster = *Cluster::Connect(loop, server.endpoint(), std::move(options));
  }
  void SetUp() override { Connect({}); }
  bool Soon(const std::function<bool()>& done) { return loop.RunUntil(done, 30s); }

  Client::Reply Keep() {
    result.reset();
    return [this](absl::StatusOr<Json> object) { result = std::move(object); };
  }
  absl::StatusOr<Json> Result() {
    Soon([this] { return result.has_value(); });
    return result.value();
  }

  // Watches pods, answers the first list with pod "a", and returns the open watch.
  ScriptedServer::Request StartCache(Cache::Options options = {}) {
    options.scope.kind = kPod;
    cache = cluster->Watch(std::move(options), [] {});
    server.Next().Answer(200, List({Pod("a", "4")}, "5"));
    ScriptedServer::Request watch = server.Next();
    watch.OpenStream();
    return watch;
  }

  // Each as "NAME VERSION".
  std::vector<std::string> Cached() const {
    std::vector<std::string> all;
    for (const Json* object : cache->All())
      all.push_back(NameOf(*object) + " " + VersionOf(*object));
    return all;
  }

  void Record(const std::string& subject, int64_t millis = 1000) {
    cluster->events().Record({.about = NodeRef("node"),
                              .name = subject + "." + std::to_string(millis),
                              .reason = "Occur",
                              .message = subject,
                              .unix_millis = millis});
  }
  Json AcceptEvent(const std::string& method) {
    const ScriptedServer::Request request = server.Next();
    EXPECT_THAT(request.head, StartsWith(method + " /api/v1/namespaces/kube-system/events"));
    request.Answer(200, JsonObject{});
    return *ParseJson(request.body);
  }

  const Ref pod{.kind = kPod, .ns = "ns", .name = "a"};
  Duration head_start = 0ms;
  Loop loop;
  ScriptedServer server{loop};
  std::unique_ptr<Cluster> cluster;
  std::unique_ptr<Cache> cache;
  std::optional<absl::StatusOr<Json>> result;
  Handle call;
};

TEST(Errors, AreTypedByCodeAndReasonAndNeverByText) {
  const auto code = [](unsigned http, const Json& body) {
    return ObjectFrom(HttpResponse{.code = http, .body = ToJson(body)}).status().code();
  };
  using enum absl::StatusCode;
  EXPECT_EQ(code(404, Failure(404)), kNotFound);
  EXPECT_EQ(code(404, "a proxy's page: not found"), kUnavailable);
  EXPECT_EQ(code(409, Failure(409, "AlreadyExists")), kAlreadyExists);
  EXPECT_EQ(code(409, Failure(409, "Conflict")), kAborted);
  EXPECT_EQ(code(403, {{"message", "10.0.0.1:443 not found"}}), kPermissionDenied);
  EXPECT_EQ(
      code(504, *ParseJson(R"({"details":{"causes":[{"reason":"ResourceVersionTooLarge"}]}})")),
      kOutOfRange);
  EXPECT_EQ(code(200, "text"), kDataLoss);
}

TEST(Errors, QuoteAPageInAnotherEncodingAsValidText) {
  EXPECT_EQ(ObjectFrom(HttpResponse{.code = 502, .body = "\xB4\xED\r\n."}).status().message(),
            "\uFFFD\uFFFD  . (HTTP 502)");
}

TEST_F(Api, WaitsAsLongAsRetryAfterAsks) {
  call = cluster->client().Get(pod, Keep());
  const Instant start = SteadyClock::now();
  server.Next().Answer(429, Failure(429), "Retry-After: 1\r\n");
  EXPECT_TRUE(absl::IsResourceExhausted(Result().status()));
  call = cluster->client().Get(pod, Keep());
  server.Next();
  EXPECT_GE(SteadyClock::now() - start, 1s);
}

TEST_F(Api, NamesStayOnePathSegment) {
  call = cluster->client().Get({.kind = kPod, .ns = "a/b", .name = "c?d\r\n"}, Keep());
  EXPECT_THAT(server.Next().head, StartsWith("GET /api/v1/namespaces/a%2Fb/pods/c%3Fd%0D%0A "));
}

TEST_F(Api, CacheFollowsTheWatch) {
  const ScriptedServer::Request watch =
      StartCache({.scope = {.ns = "ns", .fields = "spec.nodeName=n"}});
  EXPECT_THAT(watch.head, AllOf(StartsWith("GET /api/v1/namespaces/ns/pods?watch=true"),
                                HasSubstr("&resourceVersion=5&fieldSelector=spec.nodeName%3Dn ")));
  watch.SendLine(Change("MODIFIED", Pod("a", "7")));
  watch.SendLine(Change("ADDED", Pod("b", "8")));
  ASSERT_TRUE(Soon([&] { return Cached().size() == 2; }));
  EXPECT_THAT(Cached(), ElementsAre("a 7", "b 8"));
  watch.SendLine(Change("DELETED", Pod("a", "9")));
  ASSERT_TRUE(Soon([&] { return Cached().size() == 1; }));
  EXPECT_THAT(Cached(), ElementsAre("b 8"));
}

TEST_F(Api, CacheListsAgainAtOnceAfterAnEventThatItCannotRead) {
  for (const Json& event :
       {Json("text"), Change("NEW", Pod("b", "6")), Change("ADDED", Pod("b", ""))}) {
    StartCache().SendLine(event);
    EXPECT_THAT(server.Next().head, StartsWith("GET /api/v1/pods?resourceVersion=5 "));
    EXPECT_THAT(cache->status(), FailsWith("a watch event"));
    EXPECT_THAT(Cached(), ElementsAre("a 4"));
  }
}

TEST_F(Api, CacheResumesFromTheLastBookmark) {
  const ScriptedServer::Request watch = StartCache();
  watch.SendLine(Change("BOOKMARK", Pod("", "90")));
  watch.HangUp();
  const ScriptedServer::Request again = server.Next();
  EXPECT_THAT(again.head, AllOf(HasSubstr("watch=true"), HasSubstr("resourceVersion=90")));
  EXPECT_FALSE(cache->status().ok());
  again.OpenStream();
  EXPECT_TRUE(Soon([&] { return cache->status().ok(); }));
}

TEST_F(Api, CacheKnowsThatItIsBehindAfterTheServerEndsAWatchEarly) {
  StartCache().EndStream();
  const ScriptedServer::Request resumed = server.Next();
  EXPECT_THAT(cache->status(), FailsWith("ended the watch early"));
  resumed.Answer(410, Failure(410));
  EXPECT_THAT(server.Next().head, StartsWith("GET /api/v1/pods?resourceVersion=5 "));
}

TEST_F(Api, CacheListsAgainInPagesWhenItsVersionIsGone) {
  const ScriptedServer::Request watch = StartCache();
  watch.SendLine(Change("ERROR", Failure(410)));
  watch.EndStream();
  server.Next().Answer(410, Failure(410));
  const ScriptedServer::Request first = server.Next();
  EXPECT_THAT(first.head, StartsWith("GET /api/v1/pods?limit=500 "));
  first.Answer(200, List({Pod("b", "7")}, "20", "more"));
  const ScriptedServer::Request second = server.Next();
  EXPECT_THAT(second.head, HasSubstr("continue=more"));
  EXPECT_THAT(Cached(), ElementsAre("a 4")) << "half a list is not shown";
  second.Answer(200, List({Pod("c", "8")}, "20"));
  EXPECT_THAT(server.Next().head, HasSubstr("resourceVersion=20"));
  EXPECT_THAT(Cached(), ElementsAre("b 7", "c 8"));
}

TEST_F(Api, CacheReplacesASilentWatch) {
  Connect({.client = {.timeout = 2s}});
  StartCache({.watch_length = 100ms});
  EXPECT_THAT(server.Next().head, HasSubstr("watch=true"));
}

TEST_F(Api, CacheListsAgainAfterErrorsIfAsked) {
  StartCache({.list_after_errors = true}).HangUp();
  EXPECT_THAT(server.Next().head, StartsWith("GET /api/v1/pods?resourceVersion=5 "));
}

TEST_F(Api, WorkQueueMergesRepeatsAndRetriesFailures) {
  std::vector<std::string> runs;
  WorkQueue queue(loop, "test", [&](const std::string& key, const WorkQueue::Done& done) {
    runs.push_back(key);
    if (runs.size() == 2) queue.Add("b");  // While it runs.
    const absl::Status status =
        runs.size() == 1 ? absl::UnavailableError("down") : absl::OkStatus();
    return loop.After(0ms, [done, status] { done(status); });
  });
  for (const char* key : {"a", "b", "a", "b"}) queue.Add(key);
  ASSERT_TRUE(Soon([&] { return runs.size() == 4; }));
  EXPECT_THAT(runs, testing::UnorderedElementsAre("a", "b", "b", "a"));
}

TEST_F(Api, EventsSurviveAnOutageAndRepeatsRaiseACount) {
  Record("chip-1");
  Record("chip-2");
  server.Next().Answer(503, Failure(503));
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

TEST_F(Api, EventsGiveOtherWritesAHeadStart) {
  head_start = 300ms;
  Connect({});
  const Instant start = SteadyClock::now();
  Record("chip-1");
  AcceptEvent("POST");
  EXPECT_GE(SteadyClock::now() - start, 100ms);
}

TEST_F(Api, AnEventThatIsDeniedAgainAndAgainIsGivenUp) {
  Record("over-quota");
  Record("next");
  for (int i = 0; i < 5; ++i) server.Next().Answer(403, Failure(403));
  EXPECT_EQ(NameOf(AcceptEvent("POST")), "next.1000");
}

TEST_F(Api, EventsPastTheBoundAreCountedInOne) {
  Connect({.events = {.pace = {1, 0ms}}});
  for (size_t i = 0; i < EventRecorder::kMostWaiting + 40; ++i) Record(std::to_string(i));
  bool written = false;
  cluster->events().WhenWritten([&] { written = true; });
  for (size_t i = 0; i < EventRecorder::kMostWaiting; ++i) AcceptEvent("POST");
  EXPECT_FALSE(written);
  const Json rest = AcceptEvent("POST");
  EXPECT_EQ(TextAt(rest, "reason"), "EventsAggregated");
  EXPECT_EQ(IntAt(rest, "series", "count"), 40);
  EXPECT_TRUE(Soon([&] { return written; }));
}

TEST_F(Api, EventsSlowDownAfterABurstAndARefusedOneBlocksNothing) {
  Connect({.events = {.pace = {2, 300ms}}});
  const Instant start = SteadyClock::now();
  for (const char* subject : {"a", "b", "c"}) Record(subject);
  server.Next().Answer(422, Failure(422));
  EXPECT_THAT(NameOf(AcceptEvent("POST")), Not(StartsWith("a")));
  AcceptEvent("POST");
  EXPECT_GE(SteadyClock::now() - start, 300ms);
}

}  // namespace
}  // namespace npud::kube
