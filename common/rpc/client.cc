#include "common/rpc/client.h"

#include <grpc/grpc_security.h>

#include <array>
#include <vector>

#include "common/rpc/core.h"

namespace npud::rpc {
namespace {

constexpr int kLargestResponse = 16 << 20;

}  // namespace

struct Client::Channel {
  explicit Channel(const Path& socket) {
    core::Queue();
    std::array arguments = {
        // Go's servers refuse a socket path as the authority.
        grpc_arg{.type = GRPC_ARG_STRING,
                 .key = const_cast<char*>(GRPC_ARG_DEFAULT_AUTHORITY),
                 .value = {.string = const_cast<char*>("localhost")}},
        // A shared connection would bring another channel's reconnect back-off with it.
        core::IntegerArgument(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1),
        core::IntegerArgument(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, kLargestResponse),
        core::IntegerArgument(GRPC_ARG_ENABLE_RETRIES, 0),
        core::IntegerArgument(GRPC_ARG_ENABLE_HTTP_PROXY, 0),
        core::IntegerArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0),
        core::IntegerArgument(GRPC_ARG_ENABLE_CHANNELZ, 0),
    };
    const grpc_channel_args all = {arguments.size(), arguments.data()};
    grpc_channel_credentials* credentials = grpc_insecure_credentials_create();
    channel = grpc_channel_create(core::AddressOf(socket).c_str(), credentials, &all);
    grpc_channel_credentials_release(credentials);
  }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { grpc_channel_destroy(channel); }

  grpc_channel* channel;
  bool broken = false;
};

// Operations in flight keep it alive. Its callbacks are only touched on the loop.
class Client::PendingCall : public std::enable_shared_from_this<PendingCall> {
 public:
  struct Callbacks {
    OnBytes on_bytes;
    OnEnd on_end;
    // On the loop, because gRPC's own timers may be late: see timers.h.
    Handle deadline;
  };

  PendingCall(Client& client, Outgoing outgoing, Callbacks callbacks)
      : post_(client.loop_.poster()),
        channel_(client.channel_),
        socket_(client.socket_),
        outgoing_(std::move(outgoing)),
        callbacks_(std::make_shared<Callbacks>(std::move(callbacks))),
        call_(grpc_channel_create_call(channel_->channel, nullptr, 0, core::Queue(),
                                       core::SliceOf(outgoing_.path), nullptr,
                                       gpr_inf_future(GPR_CLOCK_MONOTONIC), nullptr)) {
    for (const auto& [key, value] : outgoing_.headers) {
      headers_.push_back({.key = core::SliceOf(key), .value = core::SliceOf(value)});
    }
  }
  PendingCall(const PendingCall&) = delete;
  PendingCall& operator=(const PendingCall&) = delete;
  ~PendingCall() {
    grpc_slice_unref(status_text_);
    grpc_metadata_array_destroy(&response_headers_);
    grpc_metadata_array_destroy(&trailers_);
    grpc_call_unref(call_);
  }

  void Start(Loop& loop) {
    const grpc_op send_headers = {
        .op = GRPC_OP_SEND_INITIAL_METADATA,
        .data = {.send_initial_metadata = {headers_.size(), headers_.data()}}};
    const grpc_op send = request_.Send(outgoing_.message);
    const grpc_op close = {.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT};
    const grpc_op receive_headers = {.op = GRPC_OP_RECV_INITIAL_METADATA,
                                     .data = {.recv_initial_metadata = {&response_headers_}}};
    if (outgoing_.timeout) {
      Run({send_headers, send, close, receive_headers, response_.Receive(), ReceiveStatus()},
          &PendingCall::OnAnswer);
      callbacks_->deadline = loop.After(*outgoing_.timeout, [self = shared_from_this()] {
        self->Abandon(
            absl::DeadlineExceededError(self->socket_.string() + " did not answer in time"));
      });
    } else {
      Run({send_headers, send, close, receive_headers, response_.Receive()},
          &PendingCall::OnStreamed);
    }
  }

  void Cancel() {
    if (std::exchange(callbacks_, nullptr)) grpc_call_cancel(call_, nullptr);
  }

 private:
  void Run(std::initializer_list<grpc_op> operations, void (PendingCall::*next)()) {
    core::StartBatch(call_, operations, [self = shared_from_this(), next](bool) {
      self->post_([self, next] {
        if (self->callbacks_) (*self.*next)();
      });
    });
  }

  grpc_op ReceiveStatus() {
    return {.op = GRPC_OP_RECV_STATUS_ON_CLIENT,
            .data = {.recv_status_on_client = {&trailers_, &status_code_, &status_text_}}};
  }

  // False at the end of the stream.
  bool Deliver() {
    const std::optional<std::string> bytes = response_.Take();
    const auto callbacks = callbacks_;  // the callback may cancel this call
    if (bytes && !callbacks->on_bytes(*bytes)) {
      Abandon(absl::InternalError("a response from " + socket_.string() + " cannot be parsed"));
    }
    return bytes.has_value();
  }

  void OnAnswer() {
    Deliver();
    OnStatus();
  }

  void OnStreamed() {
    if (Deliver()) {
      // Asking for more writes to the socket, so what the reader has queued goes first.
      post_([self = shared_from_this()] {
        self->Run({self->response_.Receive()}, &PendingCall::OnStreamed);
      });
    } else {
      Run({ReceiveStatus()}, &PendingCall::OnStatus);
    }
  }

  void OnStatus() {
    std::string text(core::ViewOf(status_text_));
    if (status_code_ == GRPC_STATUS_UNAVAILABLE) {
      channel_->broken = true;
      if (text.starts_with("failed to connect")) text = "nothing answers on " + socket_.string();
    }
    End({static_cast<absl::StatusCode>(status_code_), text});
  }

  void Abandon(const absl::Status& status) {
    grpc_call_cancel(call_, nullptr);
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
  grpc_call* const call_;
  std::vector<grpc_metadata> headers_;
  core::Buffer request_;
  core::Buffer response_;
  grpc_metadata_array response_headers_{};
  grpc_metadata_array trailers_{};
  grpc_status_code status_code_ = GRPC_STATUS_UNKNOWN;
  grpc_slice status_text_ = grpc_empty_slice();
};

Client::Client(Loop& loop, Path socket) : loop_(loop), socket_(std::move(socket)) {}

Client::~Client() = default;

Handle Client::Start(Outgoing outgoing, OnBytes on_bytes, OnEnd on_end) {
  if (!channel_ || channel_->broken) channel_ = std::make_shared<Channel>(socket_);
  const auto call = std::make_shared<PendingCall>(
      *this, std::move(outgoing), PendingCall::Callbacks{std::move(on_bytes), std::move(on_end)});
  call->Start(loop_);
  return Handle([weak = std::weak_ptr(call)] {
    if (const auto pending = weak.lock()) pending->Cancel();
  });
}

}  // namespace npud::rpc
