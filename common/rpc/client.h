// A gRPC client of a Unix socket, whose callbacks run on the loop.
//
//   call_ = client.Call(api::Sync::kRefreshPods, {}, 2s, [](const auto& status_or_pods) {});
//
// A call to a socket that nobody serves fails at once as kUnavailable. The next call connects
// afresh, so the caller alone decides when to retry.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "common/async/await_answer.h"
#include "common/async/loop.h"
#include "common/base/files.h"
#include "common/rpc/method.h"

namespace npud::rpc {

using Headers = std::map<std::string, std::string>;

class Client {
 public:
  using OnEnd = std::function<void(const absl::Status&)>;

  Client(Loop& loop, Path socket);
  ~Client();

  const Path& socket() const { return socket_; }

  template <typename Request, typename Response>
  Handle Call(Unary<Request, Response> method, const std::type_identity_t<Request>& request,
              Duration timeout, Unary<Request, Response>::Reply reply,
              const Headers& headers = {}) {
    auto response = std::make_shared<absl::StatusOr<Response>>(
        absl::InternalError("the call ended without a response"));
    return Start({method.path, request.SerializeAsString(), headers, timeout},
                 Parsing<Response>([response](Response parsed) { *response = std::move(parsed); }),
                 [response, reply = std::move(reply)](const absl::Status& status) {
                   if (!status.ok()) *response = status;
                   reply(std::move(*response));
                 });
  }

  // For a program whose loop is not running: runs it until the answer comes.
  template <typename Request, typename Response>
  absl::StatusOr<Response> CallAndWait(Unary<Request, Response> method,
                                       const std::type_identity_t<Request>& request,
                                       Duration timeout) {
    // The call's own deadline comes first, and its error names the socket.
    return AwaitAnswer<Response>(loop_, 2 * timeout, [&](const auto& reply) {
      return Call(method, request, timeout, reply);
    });
  }

  template <typename Request, typename Response>
  Handle Read(Stream<Request, Response> method, const std::type_identity_t<Request>& request,
              Stream<Request, Response>::Reader reader, OnEnd on_end, const Headers& headers = {}) {
    return Start({method.path, request.SerializeAsString(), headers, std::nullopt},
                 Parsing<Response>(std::move(reader)), std::move(on_end));
  }

 private:
  struct Outgoing {
    const char* path;
    std::string message;
    Headers headers;
    // Only unary calls have one.
    std::optional<Duration> timeout;
  };
  // False if the bytes cannot be parsed.
  using OnBytes = std::function<bool(const std::string&)>;
  struct Channel;
  class PendingCall;

  template <typename Response>
  static OnBytes Parsing(std::function<void(Response)> reader) {
    return [reader = std::move(reader)](const std::string& bytes) {
      Response response;
      if (!response.ParseFromString(bytes)) return false;
      reader(std::move(response));
      return true;
    };
  }

  Handle Start(Outgoing outgoing, OnBytes on_bytes, OnEnd on_end);

  Loop& loop_;
  Path socket_;
  std::shared_ptr<Channel> channel_;
};

}  // namespace npud::rpc
