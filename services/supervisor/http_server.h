// The suite's one HTTP port: GET only, one request a connection, with or without TLS.
#pragma once

#include <memory>

#include "common/async/loop.h"
#include "common/settings/settings.h"

namespace npud::supervisor {

struct HttpReply {
  unsigned status;
  std::string body;
};

using Respond = std::function<void(HttpReply)>;
// `path` has no query string.
using HttpHandler = std::function<void(std::string_view path, Respond respond)>;

// Serves until the handle is dropped, and logs the port. The certificate is read anew for each
// connection, so it may rotate.
absl::StatusOr<Handle> ServeHttp(Loop& loop, const Settings& settings, HttpHandler handler);

}  // namespace npud::supervisor
