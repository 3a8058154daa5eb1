#include "common/kube/client.h"

#include "e2e/fixtures/scripted_api.h"

namespace npud::kube {
namespace {

using testing::StartsWith;

class ClientTest : public ScriptedApi {
 protected:
  void Get(const Ref& ref) {
    requests.Spawn(client.Get(ref),
                   [this](const absl::StatusOr<Json>& got) { status = got.status(); });
  }

  absl::Status status;
  TaskGroup requests{clock.loop()};
};

TEST_F(ClientTest, ErrorsAreTypedByCodeAndReasonAndNeverByText) {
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

TEST_F(ClientTest, ErrorsQuoteAPageInAnotherEncodingAsValidText) {
  EXPECT_EQ(ObjectFrom(HttpResponse{.code = 502, .body = "\xB4\xED\r\n."}).status().message(),
            "\uFFFD\uFFFD  . (HTTP 502)");
}

TEST_F(ClientTest, WaitsAsLongAsRetryAfterAsks) {
  Get({kPod, "ns", "a"});
  const Instant start = clock.Now();
  Next().Answer(429, Failure(429), "Retry-After: 1\r\n");
  EXPECT_TRUE(Soon([&] { return absl::IsResourceExhausted(status); }));
  Get({kPod, "ns", "a"});
  Next();
  EXPECT_GE(clock.Now() - start, 1s);
}

TEST_F(ClientTest, NamesStayOnePathSegment) {
  Get({.kind = kPod, .ns = "a/b", .name = "c?d\r\n"});
  EXPECT_THAT(Next().head, StartsWith("GET /api/v1/namespaces/a%2Fb/pods/c%3Fd%0D%0A "));
}

}  // namespace
}  // namespace npud::kube
