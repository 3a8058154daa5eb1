// An HTTP/1.1 client for one endpoint, with kept-alive connections and a deadline on everything.
#pragma once

#include "common/async/coroutine.h"
#include "common/base/status.h"
#include "common/http/endpoint.h"

namespace npud {

struct HttpRequest {
  std::string method = "GET";
  std::string target;  // Path and query. Pass each name and value through UrlEncode.
  std::string body;
  std::string content_type = "application/json";
  // For the whole answer; for a stream, until it opens.
  Duration timeout = 10s;

  // Setting `on_line` makes a successful answer a stream, which lasts `stream_timeout` at most.
  // An error from it ends the stream.
  std::function<absl::Status(std::string_view)> on_line;
  Task on_open;
  Duration stream_timeout = Duration::max();
};

struct HttpResponse {
  unsigned code = 0;
  std::string body;
  Duration retry_after{};

  bool ok() const { return code / 100 == 2; }
};

std::string UrlEncode(std::string_view text);

class HttpClient {
 public:
  // Any HTTP status is a response. The errors are kUnavailable, kDeadlineExceeded, kDataLoss for
  // an answer that is malformed or too large, and kFailedPrecondition for an untrusted server.
  using Done = std::function<void(absl::StatusOr<HttpResponse>)>;

  static absl::StatusOr<HttpClient> Create(Loop& loop, const HttpEndpoint& endpoint);

  // A request is sent again if its kept-alive connection turns out closed, so it must be
  // idempotent. One that times out also ends the streams, because the server may be gone.
  Handle Send(HttpRequest request, Done done);
  // The same for a coroutine.
  Async<absl::StatusOr<HttpResponse>> Fetch(HttpRequest request);

 private:
  struct Pool;
  class Exchange;

  explicit HttpClient(std::shared_ptr<Pool> pool) : pool_(std::move(pool)) {}

  std::shared_ptr<Pool> pool_;
};

}  // namespace npud
