// One stream of bytes to an endpoint: TCP, TLS or a Unix socket. Private to the HTTP client.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/async/loop.h"
#include "common/base/status.h"
#include "common/kube/kubeconfig.h"

namespace npud::kube {

// An operation in progress keeps the connection alive, and always calls back.
class Connection {
 public:
  using Done = std::function<void(absl::Status)>;

  virtual ~Connection() = default;

  // Fails with kFailedPrecondition if the server's certificate cannot be verified.
  virtual void Open(Done done) = 0;
  // `bytes` must last until `done`.
  virtual void Write(std::string_view bytes, Done done) = 0;
  // Gives no bytes at the end of the stream. They last until the next read.
  virtual void Read(std::function<void(absl::StatusOr<std::string_view>)> done) = 0;
  virtual void Close() = 0;
};

using Dialer = std::function<std::shared_ptr<Connection>()>;

// Fails if a certificate or key of the endpoint is unusable.
absl::StatusOr<Dialer> MakeDialer(Loop& loop, const Endpoint& endpoint);

}  // namespace npud::kube
