#include "common/http/client.h"

#include "common/http/response_parser.h"
#include "e2e/fixtures/scratch_dir.h"
#include "e2e/fixtures/scripted_server.h"
#include "e2e/fixtures/status_matchers.h"

namespace npud {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Http : public testing::Test {
 protected:
  void Send(HttpRequest request = {.target = "/"}) {
    result.reset();
    call = client.Send(std::move(request), [this](auto response) { result = std::move(response); });
  }
  absl::StatusOr<HttpResponse> Result() {
    loop.RunUntil([this] { return result.has_value(); }, 30s);
    return result.value();
  }

  Loop loop;
  ScriptedServer server{loop};
  HttpClient client = *HttpClient::Create(loop, server.endpoint());
  std::optional<absl::StatusOr<HttpResponse>> result;
  Handle call;
};

TEST_F(Http, KeepsItsConnectionAndReplacesOneThatWasClosed) {
  ScriptedServer::Request last;
  for (int i = 0; i < 2; ++i) {
    Send();
    (last = server.Next()).Answer(200, i);
    EXPECT_EQ(Result()->body, std::to_string(i));
  }
  EXPECT_EQ(server.connections(), 1);
  last.HangUp();
  Send();
  server.Next().Answer(200, "again");
  EXPECT_EQ(Result()->body, "\"again\"");
  EXPECT_EQ(server.connections(), 2);
}

TEST_F(Http, ReachesUnixSocketsIpv6AddressesAndNames) {
  const ScratchDir scratch;
  const std::vector<std::string> addresses = {scratch / "api.sock", "::1", "localhost"};
  for (const std::string& address : addresses) {
    ScriptedServer other(loop, address);
    client = *HttpClient::Create(loop, other.endpoint());
    Send();
    other.Next().Answer(204, 1);
    EXPECT_THAT(Result(), IsOk()) << address;
  }
}

TEST_F(Http, NeverSendsATokenWithoutTls) {
  HttpEndpoint endpoint = server.endpoint();
  endpoint.token = "secret";
  client = *HttpClient::Create(loop, endpoint);
  Send();
  EXPECT_THAT(server.Next().head, Not(HasSubstr("secret")));
}

TEST_F(Http, StreamsLinesHoweverTheyAreCut) {
  std::vector<std::string> lines;
  Send({.target = "/", .on_line = [&](std::string_view line) {
          lines.emplace_back(line);
          return absl::OkStatus();
        }});
  const ScriptedServer::Request request = server.Next();
  request.OpenStream();
  request.Send("6\r\none\ntw\r\n");
  ASSERT_TRUE(loop.RunUntil([&] { return lines.size() == 1; }, 30s));
  request.Send("9\r\no\n\nthree\n\r\n");
  request.EndStream();
  EXPECT_THAT(Result(), IsOk());
  EXPECT_THAT(lines, ElementsAre("one", "two", "three"));
}

TEST_F(Http, ATimeoutAlsoEndsTheStreams) {
  bool open = false;
  absl::Status stream_end;
  const Handle stream = client.Send({.target = "/",
                                     .on_line = [](std::string_view) { return absl::OkStatus(); },
                                     .on_open = [&] { open = true; }},
                                    [&](const auto& end) { stream_end = end.status(); });
  server.Next().OpenStream();
  ASSERT_TRUE(loop.RunUntil([&] { return open; }, 30s));
  Send({.target = "/", .timeout = 20ms});
  EXPECT_TRUE(absl::IsDeadlineExceeded(Result().status()));
  EXPECT_TRUE(loop.RunUntil([&] { return absl::IsUnavailable(stream_end); }, 30s));
}

TEST(Responses, HaveLimitsOnHeadersBodiesAndLines) {
  const std::string head = "HTTP/1.1 200 OK\r\n";
  const std::string filler(ResponseParser::kLongestHeader + 1, 'a');
  for (const std::string& start :
       {head + "Name: ", head + "Transfer-Encoding: chunked\r\n\r\n1;"}) {
    EXPECT_THAT(ResponseParser().Feed(start + filler), FailsWith("limit of 8192 bytes"));
  }

  const std::string half(ResponseParser::kLargestBody / 2, 'a');
  ResponseParser parser;
  ASSERT_THAT(parser.Feed(head + "\r\n" + half + "\n"), IsOk());
  ASSERT_EQ(parser.TakeLines().size(), 1);
  ASSERT_THAT(parser.Feed(half), IsOk());
  ASSERT_THAT(parser.Feed(half), IsOk());
  EXPECT_THAT(parser.Feed("a"), FailsWith("limit of 33554432 bytes"));
}

TEST_F(Http, RefusesAnswersThatAreCutShortOrNotHttp) {
  Send();
  const ScriptedServer::Request request = server.Next();
  request.Send("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf");
  request.HangUp();
  EXPECT_THAT(Result(), FailsWith("the connection was closed"));

  Send();
  server.Next().Send("SSH-2.0-OpenSSH\r\n\r\n");
  EXPECT_THAT(Result(), FailsWith("not HTTP"));
}

}  // namespace
}  // namespace npud
