#include "common/kube/informer.h"

#include "e2e/fixtures/scripted_api.h"

namespace npud::kube {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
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

class InformerTest : public ScriptedApi {
 protected:
  // Watches pods, answers the first list with pod "a", and returns the open watch.
  ScriptedServer::Request Start(Informer::Options options = {}) {
    options.selector.kind = kPod;
    informer.emplace(client, std::move(options), [] {});
    Next().Answer(200, List({Pod("a", "4")}, "5"));
    ScriptedServer::Request watch = Next();
    watch.OpenStream();
    return watch;
  }

  // Each as "NAME VERSION".
  std::vector<std::string> Cached() const {
    std::vector<std::string> all;
    for (const Json& object : informer->All())
      all.push_back(NameOf(object) + " " + VersionOf(object));
    return all;
  }

  std::optional<Informer> informer;
};

TEST_F(InformerTest, FollowsTheWatch) {
  const ScriptedServer::Request watch =
      Start({.selector = {.ns = "ns", .fields = "spec.nodeName=n"}});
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

TEST_F(InformerTest, ListsAgainAtOnceAfterAnEventThatItCannotRead) {
  for (const Json& event :
       {Json("text"), Change("NEW", Pod("b", "6")), Change("ADDED", Pod("b", ""))}) {
    Start().SendLine(event);
    EXPECT_THAT(Next().head, StartsWith("GET /api/v1/pods?resourceVersion=5 "));
    EXPECT_THAT(informer->status(), FailsWith("a watch event"));
    EXPECT_THAT(Cached(), ElementsAre("a 4"));
  }
}

TEST_F(InformerTest, ResumesFromTheLastBookmark) {
  const ScriptedServer::Request watch = Start();
  watch.SendLine(Change("BOOKMARK", Pod("", "90")));
  watch.HangUp();
  const ScriptedServer::Request again = Next();
  EXPECT_THAT(again.head, AllOf(HasSubstr("watch=true"), HasSubstr("resourceVersion=90")));
  EXPECT_FALSE(informer->status().ok());
  again.OpenStream();
  EXPECT_TRUE(Soon([&] { return informer->status().ok(); }));
}

TEST_F(InformerTest, KnowsThatItIsBehindAfterTheServerEndsAWatchEarly) {
  Start().EndStream();
  const ScriptedServer::Request resumed = Next();
  EXPECT_THAT(informer->status(), FailsWith("ended the watch early"));
  resumed.Answer(410, Failure(410));
  EXPECT_THAT(Next().head, StartsWith("GET /api/v1/pods?resourceVersion=5 "));
}

TEST_F(InformerTest, ListsAgainInPagesWhenItsVersionIsGone) {
  const ScriptedServer::Request watch = Start();
  watch.SendLine(Change("ERROR", Failure(410)));
  watch.EndStream();
  Next().Answer(410, Failure(410));
  const ScriptedServer::Request first = Next();
  EXPECT_THAT(first.head, StartsWith("GET /api/v1/pods?limit=500 "));
  first.Answer(200, List({Pod("b", "7")}, "20", "more"));
  const ScriptedServer::Request second = Next();
  EXPECT_THAT(second.head, HasSubstr("continue=more"));
  EXPECT_THAT(Cached(), ElementsAre("a 4")) << "half a list is not shown";
  second.Answer(200, List({Pod("c", "8")}, "20"));
  EXPECT_THAT(Next().head, HasSubstr("resourceVersion=20"));
  EXPECT_THAT(Cached(), ElementsAre("b 7", "c 8"));
}

TEST_F(InformerTest, ReplacesASilentWatch) {
  Start();
  EXPECT_THAT(Next().head, HasSubstr("watch=true"));
}

TEST_F(InformerTest, ListsAgainAfterErrorsIfAsked) {
  Start({.list_after_errors = true}).HangUp();
  EXPECT_THAT(Next().head, StartsWith("GET /api/v1/pods?resourceVersion=5 "));
}

TEST_F(InformerTest, RenewsAWatchThatRanItsTimeWithoutAListOrAnError) {
  const ScriptedServer::Request watch = Start();
  const std::string key = "timeoutSeconds=";
  const std::chrono::seconds length(
      std::stoi(watch.head.substr(watch.head.find(key) + key.size())));
  EXPECT_THAT(length, AllOf(testing::Ge(10min), testing::Le(20min)));
  clock.Advance(length);
  EXPECT_FALSE(server.has_request());
  watch.EndStream();
  clock.Advance();
  ASSERT_TRUE(server.has_request());
  EXPECT_THAT(Next().head, HasSubstr("watch=true"));
  EXPECT_THAT(informer->status(), IsOk());
}

TEST_F(InformerTest, BacksOffUpToTwentySeconds) {
  informer.emplace(client, Informer::Options{.selector = {kPod}}, [] {});
  ScriptedServer::Request list = Next();
  for (Duration step = 200ms; step < 2min; step *= 2) {
    const Instant failed = clock.Now();
    list.Answer(503, Failure(503));
    list = Next();
    const Duration longest = std::min<Duration>(step, 20s);
    EXPECT_THAT(clock.Now() - failed, AllOf(testing::Ge(longest / 2), testing::Le(longest)));
  }
}

}  // namespace
}  // namespace npud::kube
