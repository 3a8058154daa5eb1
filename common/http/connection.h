// One stream of bytes to an endpoint: TCP, TLS or a Unix socket. Private to the HTTP client.
#pragma once

#include "common/async/coroutine.h"
#include "common/http/endpoint.h"

namespace npud {

// An interface, to keep Asio's TLS headers in one file. It must outlive its operations.
class Connection {
 public:
  virtual ~Connection() = default;

  // Fails with kFailedPrecondition if the server's certificate cannot be verified.
  virtual Async<absl::Status> Open() = 0;
  virtual Async<absl::Status> Write(std::string_view bytes) = 0;
  // Gives no bytes at the end of the stream. They last until the next read.
  virtual Async<absl::StatusOr<std::string_view>> Read() = 0;
  // Makes the operation in progress fail.
  virtual void Close() = 0;
};

using Dialer = std::function<std::unique_ptr<Connection>()>;

// Fails if a certificate or key of the endpoint is unusable.
absl::StatusOr<Dialer> MakeDialer(Loop& loop, const HttpEndpoint& endpoint);

}  // namespace npud
