#include "common/rpc/client.h"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include "common/rpc/transport.h"

namespace npud::rpc {
namespace {

constexpr int kLargestResponse = 16 << 20;

std::shared_ptr<grpc::Channel> Connect(const Path& socket) {
  Queue();  // sets gRPC up
  grpc::ChannelArguments arguments;
  // Go's servers refuse a socket path as the authority.
  arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, "localhost");
  // A shared connection would bring another channel's reconnect back-off with it.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetMaxReceiveMessageSize(kLargestResponse);
  for (const char* unused : {GRPC_ARG_ENABLE_RETRIES, GRPC_ARG_ENABLE_HTTP_PROXY,
                             GRPC_ARG_HTTP2_BDP_PROBE, GRPC_ARG_ENABLE_CHANNELZ}) {
    arguments.SetInt(unused, 0);
  }
  return grpc::CreateCustomChannel(AddressOf(socket), grpc::InsecureChannelCredentials(),
                                   arguments);
}

}  // namespace

struct Client::Channel {
  grpc::GenericStub stub;
  // The next call makes a new channel, which has no back-off to wait out.
  bool broken = false;
};

// Operations in flight keep it alive. Its callbacks are only touched on the loop.
class Client::PendingCall : public std::enable_shared_from_this<PendingCall> {
 public:
  struct Callbacks {
    OnBytes on_bytes;
    OnEnd on_end;
    // On the loop, so that it follows the loop's clock.
    Handle deadline;
  };

  PendingCall(Client& client, Outgoing outgoing, Callbacks callbacks)
      : post_(client.loop_.poster()),
        channel_(client.channel_),
        socket_(client.socket_),
        outgoing_(std::move(outgoing)),
        callbacks_(std::make_shared<Callbacks>(std::move(callbacks))) {}

  void Start(Loop& loop) {
    for (const auto& [key, value] : outgoing_.headers) context_.AddMetadata(key, value);
    const grpc::ByteBuffer request = ToBuffer(outgoing_.message);
    if (outgoing_.timeout) {
      unary_ = channel_->stub.PrepareUnaryCall(&context_, outgoing_.path, request, Queue());
      unary_->StartCall();
      unary_->Finish(&response_, &status_, Then(&PendingCall::OnStatus));
      callbacks_->deadline = loop.After(*outgoing_.timeout, [self = shared_from_this()] {
        self->Abandon(
            absl::DeadlineExceededError(self->socket_.string() + " did not answer in time"));
      });
    } else {
      // The headers leave with the request, so StartCall needs no tag.
      context_.set_initial_metadata_corked(true);
      stream_ = channel_->stub.PrepareCall(&context_, outgoing_.path, Queue());
      stream_->StartCall(nullptr);
      stream_->WriteLast(request, {}, Tag([self = shared_from_this()](bool) {}));
      ReadNext();
    }
  }

  void Cancel() {
    if (std::exchange(callbacks_, nullptr)) context_.TryCancel();
  }

 private:
  // A tag that runs `next` on the loop, unless the call has been cancelled.
  Completion* Then(void (PendingCall::*next)()) {
    return Tag([self = shared_from_this(), next](bool) {
      self->post_([self, next] {
        if (self->callbacks_) (*self.*next)();
      });
    });
  }

  void ReadNext() { stream_->Read(&response_, Then(&PendingCall::OnStreamed)); }

  // False at the end of the stream.
  bool Deliver() {
    if (!response_.Valid()) return false;
    const auto callbacks = callbacks_;  // the callback may cancel this call
    if (!callbacks->on_bytes(TakeBytes(response_))) {
      Abandon(absl::InternalError("a response from " + socket_.string() + " cannot be parsed"));
    }
    return true;
  }

  void OnStreamed() {
    if (Deliver()) {
      // Asking for more writes to the socket, so what the reader has queued goes first.
      post_([self = shared_from_this()] { self->ReadNext(); });
    } else {
      stream_->Finish(&status_, Then(&PendingCall::OnStatus));
    }
  }

  void OnStatus() {
    Deliver();  // a unary call's response comes with its status
    std::string text = status_.error_message();
    if (status_.error_code() == grpc::UNAVAILABLE) {
      channel_->broken = true;
      if (text.starts_with("failed to connect")) text = "nothing answers on " + socket_.string();
    }
    End({static_cast<absl::StatusCode>(status_.error_code()), text});
  }

  void Abandon(const absl::Status& status) {
    context_.TryCancel();
    End(status);
  }

  void End(const absl::Status& status) {
    if (const auto callbacks = std::exchange(callbacks_, nullptr)) callbacks->on_end(status);
  }

  const std::function<void(Task)> post_;
  const std::shared_ptr<Channel> channel_;
  const Path socket_;
  const Outgoing outgoing_;
  std::shared_ptr<Callbacks> callbacks_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncResponseReader> unary_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  grpc::ByteBuffer response_;
  grpc::Status status_;
};

Client::Client(Loop& loop, Path socket) : loop_(loop), socket_(std::move(socket)) {}

Client::~Client() = default;

Handle Client::Start(Outgoing outgoing, OnBytes on_bytes, OnEnd on_end) {
  if (!channel_ || channel_->broken)
    channel_ = std::make_shared<Channel>(grpc::GenericStub(Connect(socket_)));
  const auto call = std::make_shared<PendingCall>(
      *this, std::move(outgoing), PendingCall::Callbacks{std::move(on_bytes), std::move(on_end)});
  call->Start(loop_);
  return Handle([weak = std::weak_ptr(call)] {
    if (const auto pending = weak.lock()) pending->Cancel();
  });
}

}  // namespace npud::rpc
