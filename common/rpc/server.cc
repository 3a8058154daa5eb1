#include "common/rpc/server.h"

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/grpcpp.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "common/rpc/transport.h"

namespace npud::rpc {
namespace {

constexpr int kLargestRequest = 4 << 20;
constexpr int kStreamsPerConnection = 64;

using Poster = std::function<void(Task)>;

// Operations in flight keep it alive. Once its request is being read, only the loop touches it.
class IncomingCall final : public ServerCall, public std::enable_shared_from_this<IncomingCall> {
 public:
  using Dispatch = std::function<void(const std::string& method, const std::string& request,
                                      const Server::Call& call)>;

  // gRPC's server must outlive its calls.
  IncomingCall(std::shared_ptr<void> server, Poster post)
      : server_(std::move(server)), post_(std::move(post)) {}

  // Asks to become the next call, which `arrivals` will announce. Returns a tag that stays the
  // caller's unless a call does arrive.
  Completion* Request(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& arrivals) {
    Completion* const on_done = Then([this] { OnDone(); });
    context_.AsyncNotifyWhenDone(on_done);
    service.RequestCall(&context_, &stream_, Queue(), &arrivals, this);
    return on_done;
  }

  void ReadRequest(Dispatch dispatch) {
    stream_.Read(&request_, Then([this, dispatch = std::move(dispatch)] {
      // The handler's references are counted apart, to notice when it lets go.
      const Server::Call call(this, [self = shared_from_this()](ServerCall*) {
        self->on_end_ = nullptr;
        self->Finish(absl::CancelledError("the server dropped the call"));
      });
      if (request_.Valid()) dispatch(context_.method(), TakeBytes(request_), call);
    }));
  }

  void Answer(std::string message) override {
    if (std::exchange(finishing_, true)) return;
    stream_.WriteAndFinish(ToBuffer(message), {}, grpc::Status::OK, KeepAlive());
  }

  void Write(std::string message) override {
    if (finishing_) return;
    queue_.push_back(std::move(message));
    Advance();
  }

  void WriteNewest(std::string message) override {
    if (!finishing_) queue_.clear();
    Write(std::move(message));
  }

  void Finish(absl::Status status) override {
    if (std::exchange(finishing_, true)) return;
    status_ = {static_cast<grpc::StatusCode>(status.raw_code()), MessageOf(status)};
    Advance();
  }

  void OnEnd(Task task) override {
    on_end_ = std::move(task);
    if (ended_) post_([self = shared_from_this()] { self->OnDone(); });
  }

  std::string Header(std::string_view key) const override {
    const auto& headers = context_.client_metadata();
    const auto found = headers.find({key.data(), key.size()});
    return found == headers.end() ? "" : std::string(found->second.begin(), found->second.end());
  }

 private:
  Completion* KeepAlive() {
    return Tag([self = shared_from_this()](bool) {});
  }

  // A tag that runs `next` on the loop.
  Completion* Then(Task next) {
    return Tag([self = shared_from_this(), next = std::move(next)](bool) {
      self->post_([self, next] { next(); });
    });
  }

  void OnDone() {
    ended_ = true;
    if (on_end_) std::exchange(on_end_, nullptr)();
  }

  // gRPC allows one write at a time.
  void Advance() {
    if (writing_) return;
    if (!queue_.empty()) {
      writing_ = true;
      stream_.Write(ToBuffer(queue_.front()), Then([this] {
                      writing_ = false;
                      Advance();
                    }));
      queue_.pop_front();
    } else if (finishing_) {
      stream_.Finish(status_, KeepAlive());
    }
  }

  const std::shared_ptr<void> server_;
  const Poster post_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  grpc::ByteBuffer request_;
  std::deque<std::string> queue_;
  grpc::Status status_;
  Task on_end_;
  bool writing_ = false;
  bool finishing_ = false;
  bool ended_ = false;
};

}  // namespace

struct Server::Routes {
  std::map<std::string_view, std::function<void(const std::string&, const Call&)>> handlers;
};

// One gRPC server. gRPC announces a new call only on a queue that belongs to the server, so each
// has a thread that accepts calls. From there on they run on Queue().
class Server::Listener : public std::enable_shared_from_this<Listener> {
 public:
  Listener(Poster post, std::weak_ptr<Routes> routes)
      : post_(std::move(post)), routes_(std::move(routes)) {}

  bool Start(const Path& socket) {
    Queue();  // sets gRPC up
    grpc::ServerBuilder builder;
    builder.AddListeningPort(AddressOf(socket), grpc::InsecureServerCredentials())
        .RegisterAsyncGenericService(&service_)
        .SetMaxReceiveMessageSize(kLargestRequest)
        .AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kStreamsPerConnection)
        .AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0)
        .AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    arrivals_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    if (!server_) return false;
    chmod(socket.c_str(), 0600);
    acceptor_ = std::thread(&Listener::AcceptCalls, this);
    return true;
  }

  // Waits, because gRPC removes the socket's path as it stops, whoever has bound it since.
  void Stop() {
    std::unique_lock lock(mutex_);
    server_->Shutdown(std::chrono::system_clock::time_point());  // without a grace period
    lock.unlock();
    acceptor_.join();
  }

 private:
  void AcceptCalls() {
    for (;;) {
      const auto call = std::make_shared<IncomingCall>(shared_from_this(), post_);
      std::unique_lock lock(mutex_);
      const Completion* const on_done = call->Request(service_, *arrivals_);
      lock.unlock();
      void* tag = nullptr;
      if (bool ok = false; !arrivals_->Next(&tag, &ok) || !ok) {
        delete on_done;
        return;
      }
      call->ReadRequest(std::bind_front(&Listener::Dispatch, this));
    }
  }

  void Dispatch(const std::string& method, const std::string& request, const Call& call) const {
    const auto routes = routes_.lock();
    if (!routes) return;
    if (const auto route = routes->handlers.find(method); route != routes->handlers.end()) {
      route->second(request, call);
    } else {
      call->Finish(absl::UnimplementedError("no such method"));
    }
  }

  const Poster post_;
  const std::weak_ptr<Routes> routes_;
  grpc::AsyncGenericService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> arrivals_;
  std::unique_ptr<grpc::Server> server_;
  // A call that is requested during the shutdown might never be announced or refused.
  std::mutex mutex_;
  std::thread acceptor_;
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
  const auto listener = std::make_shared<Listener>(loop_.poster(), routes_);
  if (!listener->Start(socket)) return absl::UnavailableError(failure);
  listener_ = listener;
  return absl::OkStatus();
}

void Server::Close() {
  if (const auto listener = std::exchange(listener_, nullptr)) listener->Stop();
}

}  // namespace npud::rpc
