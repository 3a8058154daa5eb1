// A gRPC server on a Unix socket, whose handlers run on the loop.
//
//   server.OnCall(api::Monitor::kDestroyVnpu, [](const auto& request, auto reply) {
//     reply(api::Empty());  // now or later, once
//   });
//   RETURN_IF_ERROR(server.Listen(path));
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/async/loop.h"
#include "common/base/files.h"
#include "common/rpc/method.h"

namespace npud::rpc {

// The server's end of one call. Anything done after the call has ended is ignored. A call that is
// let go unfinished is cancelled.
class ServerCall {
 public:
  virtual ~ServerCall() = default;

  // Sends the only message and success in one write.
  virtual void Answer(std::string message) = 0;
  // Queues a serialised message.
  virtual void Write(std::string message) = 0;
  // The same, dropping queued ones: a slow reader skips to the newest.
  virtual void WriteNewest(std::string message) = 0;
  // Ends the call once the queue is written.
  virtual void Finish(absl::Status status) = 0;
  // Runs `task` when the call has ended, from either side.
  virtual void OnEnd(Task task) = 0;
  // A request header, or nothing.
  virtual std::string Header(std::string_view key) const = 0;
};

class Server {
 public:
  using Call = std::shared_ptr<ServerCall>;

  explicit Server(Loop& loop);
  // Cancels the calls and removes the socket.
  ~Server();

  template <typename Request, typename Response, typename Handler>
  void OnCall(Unary<Request, Response> method, const Handler& handler) {
    Route<Request>(method.path, [handler](const Request& request, const Call& call) {
      handler(request, typename Unary<Request, Response>::Reply([call](const auto& response) {
                if (response.ok()) {
                  call->Answer(response->SerializeAsString());
                } else {
                  call->Finish(response.status());
                }
              }));
    });
  }

  template <typename Request, typename Response, typename Handler>
  void OnStream(Stream<Request, Response> method, const Handler& handler) {
    Route<Request>(method.path, handler);
  }

  // The general form of both: `handler(request, call)`.
  template <typename Request, typename Handler>
  void Route(const char* path, const Handler& handler) {
    RouteBytes(path, [handler](const std::string& bytes, const Call& call) {
      if (Request request; request.ParseFromString(bytes)) {
        handler(request, call);
      } else {
        call->Finish(absl::InvalidArgumentError("the request cannot be parsed"));
      }
    });
  }

  // Replaces any file at `socket`; only its owner may connect. Listening again ends the old calls.
  absl::Status Listen(const Path& socket);
  void Close();

 private:
  struct Routes;
  class Listener;

  void RouteBytes(const char* path, std::function<void(const std::string&, const Call&)> handler);

  Loop& loop_;
  std::shared_ptr<Routes> routes_;
  std::shared_ptr<Listener> listener_;
};

}  // namespace npud::rpc
