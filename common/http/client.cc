#include "common/http/client.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <cctype>
#include <set>

#include "common/base/text.h"
#include "common/http/connection.h"
#include "common/http/response_parser.h"

namespace npud {
namespace {

// Each costs about 100 kB of TLS buffers.
constexpr size_t kIdleConnections = 2;

absl::StatusOr<std::string> AuthorizationFor(const HttpEndpoint& endpoint) {
  if (!endpoint.tls) return "";
  std::string token = endpoint.token;
  if (!endpoint.token_file.empty()) {
    const absl::StatusOr<std::string> text = ReadFile(endpoint.token_file);
    // Not kNotFound, which callers take to be about the object that they asked for.
    if (!text.ok()) return absl::UnavailableError(text.status().message());
    token = Trim(*text);
  }
  if (!std::ranges::all_of(token, [](unsigned char c) { return std::isgraph(c) != 0; })) {
    return absl::UnavailableError("the token holds a space or a control character");
  }
  return token.empty() ? "" : "Authorization: Bearer " + token + "\r\n";
}

absl::StatusOr<std::string> Serialize(const HttpRequest& request, const HttpEndpoint& endpoint) {
  ASSIGN_OR_RETURN(const std::string authorization, AuthorizationFor(endpoint));
  const std::string content = request.body.empty()
                                  ? ""
                                  : fmt::format("Content-Type: {}\r\nContent-Length: {}\r\n",
                                                request.content_type, request.body.size());
  return fmt::format(
      "{} {}{} HTTP/1.1\r\nHost: {}\r\nUser-Agent: npud\r\nAccept: application/json\r\n{}{}\r\n{}",
      request.method, endpoint.path_prefix, request.target,
      endpoint.socket.empty() ? endpoint.Address() : "localhost", authorization, content,
      request.body);
}

}  // namespace

struct HttpClient::Pool {
  Loop& loop;
  HttpEndpoint endpoint;
  Dialer dial;
  std::vector<std::unique_ptr<Connection>> idle;
  std::set<Connection*> streaming;
};

// One request and its answer.
class HttpClient::Exchange {
 public:
  Exchange(std::shared_ptr<Pool> pool, HttpRequest request, Done done)
      : pool_(std::move(pool)), request_(std::move(request)), done_(std::move(done)) {
    FailAfter(request_.timeout, absl::DeadlineExceededError("no answer in time"));
  }

  // Outlasts Abandon, and keeps the exchange alive until the aborted operation has returned.
  static Async<> Run(std::shared_ptr<Exchange> self, std::string bytes) {
    if (!self->over_) self->Finish(co_await self->Perform(bytes));
  }

  void Abandon() {
    over_ = true;
    deadline_.Cancel();
    pool_->streaming.erase(connection_.get());
    if (connection_) connection_->Close();
  }

 private:
  Async<absl::Status> Perform(std::string_view bytes) {
    if (!pool_->idle.empty()) {
      connection_ = std::move(pool_->idle.back());
      pool_->idle.pop_back();
      absl::Status status = co_await RoundTrip(bytes);
      // With no byte of an answer, the server may have closed the idle connection: dial a new one.
      if (answered_ || over_) co_return status;
    }
    connection_ = pool_->dial();
    CO_RETURN_IF_ERROR(co_await connection_->Open());
    co_return co_await RoundTrip(bytes);
  }

  Async<absl::Status> RoundTrip(std::string_view bytes) {
    CO_RETURN_IF_ERROR(co_await connection_->Write(bytes));
    while (!parser_.is_done()) {
      CO_ASSIGN_OR_RETURN(const std::string_view received, co_await connection_->Read());
      if (over_) break;
      answered_ |= !received.empty();
      CO_RETURN_IF_ERROR(parser_.Feed(received));
      if (request_.on_line && parser_.has_header() && parser_.response().ok()) {
        CO_RETURN_IF_ERROR(DeliverLines());
      }
    }
    co_return absl::OkStatus();
  }

  absl::Status DeliverLines() {
    if (pool_->streaming.insert(connection_.get()).second) {
      deadline_.Cancel();
      if (request_.stream_timeout != Duration::max()) {
        FailAfter(request_.stream_timeout,
                  absl::UnavailableError("the stream did not end in time"));
      }
      if (request_.on_open) request_.on_open();
    }
    for (const std::string& line : parser_.TakeLines()) {
      if (over_) break;
      RETURN_IF_ERROR(request_.on_line(line));
    }
    return absl::OkStatus();
  }

  void FailAfter(Duration delay, const absl::Status& status) {
    deadline_ = pool_->loop.After(delay, [this, status] {
      if (absl::IsDeadlineExceeded(status)) {
        pool_->idle.clear();
        for (Connection* stream : pool_->streaming) stream->Close();
      }
      Finish(status);
    });
  }

  void Finish(const absl::Status& status) {
    if (over_) return;
    if (status.ok() && parser_.keeps_alive() && pool_->idle.size() < kIdleConnections) {
      pool_->streaming.erase(connection_.get());
      pool_->idle.push_back(std::move(connection_));
    }
    Abandon();
    status.ok() ? done_(std::move(parser_.response()))
                : done_(WithContext(pool_->endpoint.Address(), status));
  }

  std::shared_ptr<Pool> pool_;
  HttpRequest request_;
  Done done_;
  std::unique_ptr<Connection> connection_;
  ResponseParser parser_;
  Handle deadline_;
  bool answered_ = false;
  bool over_ = false;
};

absl::StatusOr<HttpClient> HttpClient::Create(Loop& loop, const HttpEndpoint& endpoint) {
  ASSIGN_OR_RETURN(Dialer dial, MakeDialer(loop, endpoint));
  return HttpClient(std::make_shared<Pool>(Pool{loop, endpoint, std::move(dial)}));
}

Handle HttpClient::Send(HttpRequest request, Done done) {
  absl::StatusOr<std::string> bytes = Serialize(request, pool_->endpoint);
  if (!bytes.ok()) {
    const absl::Status error = WithContext(pool_->endpoint.Address(), bytes.status());
    return pool_->loop.After(0ms, std::bind_front(std::move(done), error));
  }
  auto exchange = std::make_shared<Exchange>(pool_, std::move(request), std::move(done));
  boost::asio::co_spawn(pool_->loop.context(), Exchange::Run(exchange, *std::move(bytes)),
                        [](const std::exception_ptr& error) {
                          if (error) std::rethrow_exception(error);
                        });
  return Handle([weak = std::weak_ptr(exchange)] {
    if (const auto unfinished = weak.lock()) unfinished->Abandon();
  });
}

Async<absl::StatusOr<HttpResponse>> HttpClient::Fetch(HttpRequest request) {
  co_return co_await Await<absl::StatusOr<HttpResponse>>(
      [&](const Done& done) { return Send(std::move(request), done); });
}

std::string UrlEncode(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

}  // namespace npud
