#include "common/http/connection.h"

#include <netinet/tcp.h>
#include <sys/un.h>

#include <array>
#include <boost/asio/connect.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

namespace npud {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Protocol = asio::generic::stream_protocol;
using Socket = asio::basic_stream_socket<Protocol, asio::io_context::executor_type>;

absl::Status StatusFrom(const error_code& error) {
  return error ? absl::UnavailableError(error.message()) : absl::OkStatus();
}

// The kernel notices a peer that vanished within a minute, without waking this process.
void TuneTcp(int fd) {
  const auto set = [fd](int level, int option, int value) {
    setsockopt(fd, level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

// What all connections to one endpoint share.
struct Target {
  HttpEndpoint endpoint;
  std::optional<asio::ssl::context> tls;
};

void ConfigureTls(const HttpEndpoint& endpoint, asio::ssl::context& context) {
  const TlsOptions& tls = *endpoint.tls;
  SSL_CTX_set_min_proto_version(context.native_handle(),
                                tls.require_version_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION);
  context.set_verify_mode(asio::ssl::verify_peer);
  if (tls.authority_pem.empty()) {
    context.set_default_verify_paths();
  } else {
    context.add_certificate_authority(asio::buffer(tls.authority_pem));
  }
  if (!tls.certificate_pem.empty()) {
    context.use_certificate_chain(asio::buffer(tls.certificate_pem));
    context.use_private_key(asio::buffer(tls.key_pem), asio::ssl::context::pem);
  }
}

// Makes an Asio operation awaitable, with its error in `error` instead of an exception.
auto Into(error_code& error) { return asio::redirect_error(asio::use_awaitable, error); }

class AsioConnection : public Connection {
 public:
  AsioConnection(asio::io_context& context, std::shared_ptr<Target> target)
      : target_(std::move(target)), resolver_(context), socket_(context) {}

  Async<absl::Status> Open() override {
    CO_ASSIGN_OR_RETURN(const Peers peers, co_await Resolve());
    if (closed_) co_return StatusFrom(asio::error::operation_aborted);
    error_code error;
    co_await asio::async_connect(socket_, peers, Into(error));
    CO_RETURN_IF_ERROR(StatusFrom(error));
    if (target_->endpoint.socket.empty()) TuneTcp(socket_.native_handle());
    if (target_->tls) co_return co_await Handshake();
    co_return absl::OkStatus();
  }

  Async<absl::Status> Write(std::string_view bytes) override {
    error_code error;
    co_await (tls_ ? asio::async_write(*tls_, asio::buffer(bytes), Into(error))
                   : asio::async_write(socket_, asio::buffer(bytes), Into(error)));
    co_return StatusFrom(error);
  }

  Async<absl::StatusOr<std::string_view>> Read() override {
    error_code error;
    const size_t size =
        co_await (tls_ ? tls_->async_read_some(asio::buffer(block_), Into(error))
                       : socket_.async_read_some(asio::buffer(block_), Into(error)));
    if (error && error != asio::error::eof) co_return StatusFrom(error);
    co_return std::string_view(block_.data(), size);
  }

  void Close() override {
    closed_ = true;
    resolver_.cancel();
    if (socket_.is_open()) socket_.close();
  }

 private:
  using Peers = std::vector<Protocol::endpoint>;

  Async<absl::StatusOr<Peers>> Resolve() {
    const HttpEndpoint& endpoint = target_->endpoint;
    if (!endpoint.socket.empty()) {
      co_return Peers{asio::local::stream_protocol::endpoint(endpoint.socket.native())};
    }
    // The resolver costs a thread, so addresses skip it.
    error_code error;
    const auto address = asio::ip::make_address(endpoint.host, error);
    if (!error) co_return Peers{asio::ip::tcp::endpoint(address, endpoint.port)};
    const auto found =
        co_await resolver_.async_resolve(endpoint.host, std::to_string(endpoint.port), Into(error));
    CO_RETURN_IF_ERROR(StatusFrom(error));
    Peers peers;
    for (const auto& one : found) peers.emplace_back(one.endpoint());
    co_return peers;
  }

  Async<absl::Status> Handshake() {
    const HttpEndpoint& endpoint = target_->endpoint;
    const std::string& name =
        endpoint.tls->server_name.empty() ? endpoint.host : endpoint.tls->server_name;
    SSL* ssl = tls_.emplace(socket_, *target_->tls).native_handle();
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), name.c_str()) == 0) {
      SSL_set1_host(ssl, name.c_str());
      SSL_set_tlsext_host_name(ssl, name.c_str());
    }
    error_code error;
    co_await tls_->async_handshake(asio::ssl::stream_base::client, Into(error));
    const auto verdict = SSL_get_verify_result(ssl);
    if (verdict == X509_V_OK) co_return StatusFrom(error);
    co_return absl::FailedPreconditionError(std::string("its certificate is not trusted: ") +
                                            X509_verify_cert_error_string(verdict));
  }

  std::shared_ptr<Target> target_;
  asio::ip::tcp::resolver resolver_;
  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  std::array<char, 4096> block_{};
  bool closed_ = false;
};

}  // namespace

absl::StatusOr<Dialer> MakeDialer(Loop& loop, const HttpEndpoint& endpoint) try {
  if (endpoint.socket.native().size() >= sizeof(sockaddr_un::sun_path)) {
    return absl::InvalidArgumentError(endpoint.Address() + " is too long for a socket's path");
  }
  auto target = std::make_shared<Target>(Target{.endpoint = endpoint});
  if (endpoint.tls) ConfigureTls(endpoint, target->tls.emplace(asio::ssl::context::tls_client));
  return [&loop, target] { return std::make_unique<AsioConnection>(loop.context(), target); };
} catch (const boost::system::system_error& error) {
  return absl::InvalidArgumentError("a certificate or key for " + endpoint.Address() +
                                    " is unusable: " + error.code().message());
}

}  // namespace npud
