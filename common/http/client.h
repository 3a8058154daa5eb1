// An HTTP/1.1 client for one endpoint, with kept-alive connections and a deadline on everything.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/async/loop.h"
#include "common/base/status.h"
#include "common/kube/kubeconfig.h"

namespace npud::kube {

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

  static absl::StatusOr<HttpClient> Create(Loop& loop, const Endpoint& endpoint);

  // A request that meets a kept-alive connection just closed is sent again, so it must be safe to
  // repeat. One that times out also ends the streams, whose silence can then not be trusted.
  Handle Send(HttpRequest request, Done done);

 private:
  struct Pool;
  class Exchange;

  explicit HttpClient(std::shared_ptr<Pool> pool) : pool_(std::move(pool)) {}

  std::shared_ptr<Pool> pool_;
};

}  // namespace npud::kube
