#include "common/rpc/server.h"

#include <grpc/grpc_security.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <span>

#include "common/rpc/core.h"

namespace npud::rpc {
namespace {

constexpr int kLargestRequest = 4 << 20;
constexpr int kStreamsPerConnection = 64;
constexpr grpc_op kSendHeaders = {.op = GRPC_OP_SEND_INITIAL_METADATA};

using Poster = std::function<void(Task)>;

// The memory that gRPC reads and writes for one call. Operations in flight keep it alive.
struct Exchange {
  Exchange() {
    grpc_call_details_init(&details);
    grpc_metadata_array_init(&headers);
  }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() {
    grpc_call_details_destroy(&details);
    grpc_metadata_array_destroy(&headers);
    if (call) grpc_call_unref(call);
  }

  grpc_op SendStatus(const absl::Status& status) {
    status_text = MessageOf(status);
    status_slice = core::SliceOf(status_text);
    return {.op = GRPC_OP_SEND_STATUS_FROM_SERVER,
            .data = {.send_status_from_server = {
                         .status = static_cast<grpc_status_code>(status.raw_code()),
                         .status_details = &status_slice}}};
  }

  grpc_call* call = nullptr;
  grpc_call_details details{};
  grpc_metadata_array headers{};
  core::Buffer request;
  core::Buffer response;
  std::string status_text;
  grpc_slice status_slice{};
  int cancelled = 0;
};

class OpenCall final : public ServerCall, public std::enable_shared_from_this<OpenCall> {
 public:
  OpenCall(std::shared_ptr<Exchange> exchange, Poster post)
      : exchange_(std::move(exchange)), post_(std::move(post)) {}
  ~OpenCall() override {
    if (!closed_) grpc_call_cancel(exchange_->call, nullptr);
  }

  void Answer(std::string message) override {
    if (status_) return;
    status_ = absl::OkStatus();
    Close({kSendHeaders, exchange_->response.Send(message), exchange_->SendStatus(*status_)});
  }

  void Write(std::string message) override {
    if (status_) return;
    queue_.push_back(std::move(message));
    Advance();
  }

  void WriteNewest(std::string message) override {
    if (!status_) queue_.clear();
    Write(std::move(message));
  }

  void Finish(absl::Status status) override {
    if (status_) return;
    status_ = std::move(status);
    Advance();
  }

  void OnEnd(Task task) override {
    on_end_ = std::move(task);
    const grpc_op await_end = {.op = GRPC_OP_RECV_CLOSE_ON_SERVER,
                               .data = {.recv_close_on_server = {&exchange_->cancelled}}};
    core::StartBatch(exchange_->call, {await_end},
                     [exchange = exchange_, post = post_, weak = weak_from_this()](bool) {
                       post([weak] {
                         if (const auto self = weak.lock()) std::exchange(self->on_end_, {})();
                       });
                     });
  }

  std::string Header(std::string_view key) const override {
    for (const auto& header : std::span(exchange_->headers.metadata, exchange_->headers.count)) {
      if (core::ViewOf(header.key) == key) return std::string(core::ViewOf(header.value));
    }
    return "";
  }

 private:
  // Starts the next operation, unless one is in flight.
  void Advance() {
    if (writing_ || closed_ || (queue_.empty() && !status_)) return;
    if (!std::exchange(sent_headers_, true)) Start({kSendHeaders});
    if (queue_.empty()) {
      Close({exchange_->SendStatus(*status_)});
      return;
    }
    writing_ = true;
    core::StartBatch(exchange_->call, {exchange_->response.Send(queue_.front())},
                     [self = shared_from_this()](bool) mutable {
                       const Poster post = self->post_;
                       post([self = std::move(self)] {
                         self->writing_ = false;
                         self->Advance();
                       });
                     });
    queue_.pop_front();
  }

  void Start(std::initializer_list<grpc_op> operations) {
    core::StartBatch(exchange_->call, operations, [exchange = exchange_](bool) {});
  }

  void Close(std::initializer_list<grpc_op> operations) {
    closed_ = true;
    Start(operations);
  }

  std::shared_ptr<Exchange> exchange_;
  Poster post_;
  std::deque<std::string> queue_;
  std::optional<absl::Status> status_;
  Task on_end_;
  bool sent_headers_ = false;
  bool writing_ = false;
  bool closed_ = false;
};

}  // namespace

struct Server::Routes {
  void Dispatch(const std::shared_ptr<Exchange>& exchange, const Poster& post) const {
    const auto call = std::make_shared<OpenCall>(exchange, post);
    const auto route = handlers.find(core::ViewOf(exchange->details.method));
    const std::optional<std::string> request = exchange->request.Take();
    if (route == handlers.end()) {
      call->Finish(absl::UnimplementedError("no such method"));
    } else if (request) {
      route->second(*request, call);
    }
  }

  std::map<std::string_view, std::function<void(const std::string&, const Call&)>> handlers;
};

// One gRPC server. It accepts calls on the queue's thread and hands them to the loop.
class Server::Listener : public std::enable_shared_from_this<Listener> {
 public:
  Listener(Poster post, std::weak_ptr<Routes> routes)
      : post_(std::move(post)), routes_(std::move(routes)) {}

  bool Start(const Path& socket) {
    grpc_completion_queue* queue = core::Queue();
    std::array arguments = {
        core::IntegerArgument(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, kLargestRequest),
        core::IntegerArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kStreamsPerConnection),
        core::IntegerArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0),
        core::IntegerArgument(GRPC_ARG_ENABLE_CHANNELZ, 0),
    };
    const grpc_channel_args all = {arguments.size(), arguments.data()};
    server_ = grpc_server_create(&all, nullptr);
    grpc_server_register_completion_queue(server_, queue, nullptr);
    grpc_server_credentials* credentials = grpc_insecure_server_credentials_create();
    const int port =
        grpc_server_add_http2_port(server_, core::AddressOf(socket).c_str(), credentials);
    grpc_server_credentials_release(credentials);
    chmod(socket.c_str(), 0600);
    grpc_server_start(server_);
    Accept();
    return port != 0;
  }

  // Waits, because gRPC removes the socket's path as it stops, whoever has bound it since.
  void Stop() {
    grpc_server* server = nullptr;
    {
      const std::scoped_lock lock(mutex_);
      server = std::exchange(server_, nullptr);
    }
    const auto stopped = std::make_shared<std::promise<void>>();
    grpc_server_shutdown_and_notify(server, core::Queue(),
                                    core::Tag([stopped](bool) { stopped->set_value(); }));
    grpc_server_cancel_all_calls(server);
    stopped->get_future().wait();
    grpc_server_destroy(server);
  }

 private:
  void Accept() {
    const std::scoped_lock lock(mutex_);
    if (!server_) return;
    auto exchange = std::make_shared<Exchange>();
    void* tag = core::Tag([self = shared_from_this(), exchange](bool ok) {
      if (ok) self->Receive(exchange);
      self->Accept();
    });
    grpc_server_request_call(server_, &exchange->call, &exchange->details, &exchange->headers,
                             core::Queue(), core::Queue(), tag);
  }

  void Receive(const std::shared_ptr<Exchange>& exchange) {
    core::StartBatch(exchange->call, {exchange->request.Receive()},
                     [self = shared_from_this(), exchange](bool) {
                       self->post_([self, exchange] {
                         if (const auto routes = self->routes_.lock()) {
                           routes->Dispatch(exchange, self->post_);
                         }
                       });
                     });
  }

  const Poster post_;
  const std::weak_ptr<Routes> routes_;
  std::mutex mutex_;
  grpc_server* server_ = nullptr;
};

Server::Server(Loop& loop) : loop_(loop), routes_(std::make_shared<Routes>()) {}

Server::~Server() { Close(); }

void Server::RouteBytes(const char* path,
                        std::function<void(const std::string&, const Call&)> handler) {
  routes_->handlers[path] = std::move(handler);
}

absl::Status Server::Listen(const Path& socket) {
  Close();
  const std::string failure = "cannot listen on " + socket.string();
  if (socket.native().size() >= sizeof(sockaddr_un::sun_path)) {
    return absl::InvalidArgumentError(failure + ": the path is too long for a socket");
  }
  if (socket.native().find(',') != std::string::npos) {
    return absl::InvalidArgumentError(failure + ": gRPC cannot connect to a path with a comma");
  }
  // gRPC would not say why it failed.
  if (access(socket.parent_path().c_str(), W_OK) != 0) return ErrnoError(failure);
  unlink(socket.c_str());
  listener_ = std::make_shared<Listener>(loop_.poster(), routes_);
  if (listener_->Start(socket)) return absl::OkStatus();
  Close();
  return absl::UnavailableError(failure);
}

void Server::Close() {
  if (const auto listener = std::exchange(listener_, nullptr)) listener->Stop();
}

}  // namespace npud::rpc
