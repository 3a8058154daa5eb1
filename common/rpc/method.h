// Typed names of gRPC methods. The build writes one for each method of a .proto file into its
// .rpc.h, such as api::Monitor::kWatch.
#pragma once

#include <functional>

#include "common/base/status.h"

namespace npud::rpc {

template <typename Request, typename Response>
struct Unary {
  using RequestType = Request;
  using Reply = std::function<void(absl::StatusOr<Response>)>;
  const char* path;
};

// One request, many responses.
template <typename Request, typename Response>
struct Stream {
  using RequestType = Request;
  using Reader = std::function<void(Response)>;
  const char* path;
};

}  // namespace npud::rpc
