#include "common/http/client.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <vector>

#include "common/base/text.h"
#include "common/http/connection.h"
#include "common/http/response_parser.h"

namespace npud::kube {
namespace {

// Each costs about 100 kB of TLS buffers.
constexpr size_t kIdleConnections = 2;

absl::StatusOr<std::string> AuthorizationFor(const Endpoint& endpoint) {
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

absl::StatusOr<std::string> Serialize(const HttpRequest& request, const Endpoint& endpoint) {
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
  Endpoint endpoint;
  Dialer dial;
  std::vector<std::shared_ptr<Connection>> idle;
  std::set<Connection*> streaming;
};

// One request and its answer.
class HttpClient::Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(std::shared_ptr<Pool> pool, HttpRequest request, Done done)
      : pool_(std::move(pool)), request_(std::move(request)), done_(std::move(done)) {}

  void Start() {
    absl::StatusOr<std::string> bytes = Serialize(request_, pool_->endpoint);
    if (!bytes.ok()) {
      FailAfter(0ms, bytes.status());
      return;
    }
    bytes_ = *std::move(bytes);
    FailAfter(request_.timeout, absl::DeadlineExceededError("no answer in time"));
    if (pool_->idle.empty()) {
      Dial();
      return;
    }
    connection_ = std::move(pool_->idle.back());
    pool_->idle.pop_back();
    maybe_stale_ = true;
    Write();
  }

  void Abandon() {
    over_ = true;
    deadline_.Cancel();
    pool_->streaming.erase(connection_.get());
    if (connection_) std::exchange(connection_, nullptr)->Close();
  }

 private:
  // The continuation of an operation on the connection.
  Connection::Done Then(void (Exchange::*next)()) {
    return [self = shared_from_this(), next](const absl::Status& status) {
      if (self->over_) return;
      status.ok() ? ((*self).*next)() : self->Broken(status);
    };
  }

  void Dial() {
    connection_ = pool_->dial();
    connection_->Open(Then(&Exchange::Write));
  }

  void Write() { connection_->Write(bytes_, Then(&Exchange::Read)); }

  void Read() {
    connection_->Read([self = shared_from_this()](const absl::StatusOr<std::string_view>& bytes) {
      if (self->over_) return;
      if (bytes.ok() && !bytes->empty()) self->maybe_stale_ = false;
      const absl::Status status = bytes.ok() ? self->parser_.Feed(*bytes) : bytes.status();
      status.ok() ? self->Consume() : self->Broken(status);
    });
  }

  void Consume() {
    HttpResponse& response = parser_.response();
    const bool stream = request_.on_line != nullptr && parser_.has_header() && response.ok();
    const absl::Status status = stream ? DeliverLines() : absl::OkStatus();
    if (over_) return;
    if (!status.ok()) {
      Fail(status);
    } else if (parser_.is_done()) {
      pool_->streaming.erase(connection_.get());
      if (parser_.keeps_alive() && pool_->idle.size() < kIdleConnections) {
        pool_->idle.push_back(std::move(connection_));
      }
      Abandon();
      done_(std::move(response));
    } else {
      Read();
    }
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

  void Broken(const absl::Status& status) {
    std::exchange(maybe_stale_, false) ? Dial() : Fail(status);
  }

  void FailAfter(Duration delay, const absl::Status& status) {
    deadline_ = pool_->loop.After(delay, [self = shared_from_this(), status] {
      if (absl::IsDeadlineExceeded(status)) {
        self->pool_->idle.clear();
        for (Connection* stream : self->pool_->streaming) stream->Close();
      }
      self->Fail(status);
    });
  }

  void Fail(const absl::Status& status) {
    Abandon();
    done_(WithContext(pool_->endpoint.Address(), status));
  }

  std::shared_ptr<Pool> pool_;
  HttpRequest request_;
  Done done_;
  std::string bytes_;
  std::shared_ptr<Connection> connection_;
  ResponseParser parser_;
  Handle deadline_;
  bool maybe_stale_ = false;  // The connection was idle, and has not answered since.
  bool over_ = false;
};

absl::StatusOr<HttpClient> HttpClient::Create(Loop& loop, const Endpoint& endpoint) {
  ASSIGN_OR_RETURN(Dialer dial, MakeDialer(loop, endpoint));
  return HttpClient(std::make_shared<Pool>(Pool{loop, endpoint, std::move(dial)}));
}

Handle HttpClient::Send(HttpRequest request, Done done) {
  auto exchange = std::make_shared<Exchange>(pool_, std::move(request), std::move(done));
  exchange->Start();
  return Handle([weak = std::weak_ptr(exchange)] {
    if (const auto unfinished = weak.lock()) unfinished->Abandon();
  });
}

std::string UrlEncode(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || c == '-' || c == '.' || c == '_';
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

}  // namespace npud::kube
