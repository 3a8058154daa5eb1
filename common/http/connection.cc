#include "common/http/connection.h"

#include <netinet/tcp.h>
#include <sys/un.h>

#include <array>
#include <boost/asio/connect.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <optional>
#include <vector>

namespace npud::kube {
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
  Endpoint endpoint;
  std::optional<asio::ssl::context> tls;
};

void ConfigureTls(const Endpoint& endpoint, asio::ssl::context& context) {
  const Tls& tls = *endpoint.tls;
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

class AsioConnection : public Connection, public std::enable_shared_from_this<AsioConnection> {
 public:
  AsioConnection(asio::io_context& context, std::shared_ptr<Target> target)
      : target_(std::move(target)), resolver_(context), socket_(context) {}

  void Open(Done done) override {
    const Endpoint& endpoint = target_->endpoint;
    error_code not_an_address;
    const auto address = asio::ip::make_address(endpoint.host, not_an_address);
    if (!endpoint.socket.empty()) {
      Connect({asio::local::stream_protocol::endpoint(endpoint.socket.native())}, std::move(done));
    } else if (!not_an_address) {
      Connect({asio::ip::tcp::endpoint(address, endpoint.port)}, std::move(done));
    } else {
      Resolve(std::move(done));  // Costs a thread, so addresses skip it.
    }
  }

  void Write(std::string_view bytes, Done done) override {
    auto written = [self = shared_from_this(), done = std::move(done)](error_code error, size_t) {
      done(StatusFrom(error));
    };
    if (tls_) {
      asio::async_write(*tls_, asio::buffer(bytes), std::move(written));
    } else {
      asio::async_write(socket_, asio::buffer(bytes), std::move(written));
    }
  }

  void Read(std::function<void(absl::StatusOr<std::string_view>)> done) override {
    auto read = [self = shared_from_this(), done = std::move(done)](error_code error, size_t size) {
      if (error && error != asio::error::eof) {
        done(StatusFrom(error));
      } else {
        done(std::string_view(self->block_.data(), size));
      }
    };
    if (tls_) {
      tls_->async_read_some(asio::buffer(block_), std::move(read));
    } else {
      socket_.async_read_some(asio::buffer(block_), std::move(read));
    }
  }

  void Close() override {
    closed_ = true;
    resolver_.cancel();
    if (socket_.is_open()) socket_.close();
  }

 private:
  void Resolve(Done done) {
    resolver_.async_resolve(
        target_->endpoint.host, std::to_string(target_->endpoint.port),
        [self = shared_from_this(), done = std::move(done)](
            error_code error, const asio::ip::tcp::resolver::results_type& all) {
          if (self->closed_) error = asio::error::operation_aborted;
          if (error) {
            done(StatusFrom(error));
            return;
          }
          std::vector<Protocol::endpoint> peers;
          for (const auto& one : all) peers.emplace_back(one.endpoint());
          self->Connect(peers, done);
        });
  }

  void Connect(const std::vector<Protocol::endpoint>& peers, Done done) {
    asio::async_connect(socket_, peers,
                        [self = shared_from_this(), done = std::move(done)](
                            error_code error, const Protocol::endpoint& peer) {
                          if (!error && peer.protocol().family() != AF_UNIX) {
                            TuneTcp(self->socket_.native_handle());
                          }
                          if (error || !self->target_->tls) {
                            done(StatusFrom(error));
                          } else {
                            self->Handshake(done);
                          }
                        });
  }

  void Handshake(Done done) {
    const Endpoint& endpoint = target_->endpoint;
    const std::string& name =
        endpoint.tls->server_name.empty() ? endpoint.host : endpoint.tls->server_name;
    SSL* ssl = tls_.emplace(socket_, *target_->tls).native_handle();
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), name.c_str()) == 0) {
      SSL_set1_host(ssl, name.c_str());
      SSL_set_tlsext_host_name(ssl, name.c_str());
    }
    tls_->async_handshake(
        asio::ssl::stream_base::client,
        [self = shared_from_this(), ssl, done = std::move(done)](error_code error) {
          const auto verdict = SSL_get_verify_result(ssl);
          done(verdict == X509_V_OK
                   ? StatusFrom(error)
                   : absl::FailedPreconditionError(std::string("its certificate is not trusted: ") +
                                                   X509_verify_cert_error_string(verdict)));
        });
  }

  std::shared_ptr<Target> target_;
  asio::ip::tcp::resolver resolver_;
  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  std::array<char, 4096> block_{};
  bool closed_ = false;
};

}  // namespace

absl::StatusOr<Dialer> MakeDialer(Loop& loop, const Endpoint& endpoint) try {
  if (endpoint.socket.native().size() >= sizeof(sockaddr_un::sun_path)) {
    return absl::InvalidArgumentError(endpoint.Address() + " is too long for a socket's path");
  }
  auto target = std::make_shared<Target>(Target{.endpoint = endpoint});
  if (endpoint.tls) ConfigureTls(endpoint, target->tls.emplace(asio::ssl::context::tls_client));
  return [&loop, target] { return std::make_shared<AsioConnection>(loop.context(), target); };
} catch (const boost::system::system_error& error) {
  return absl::InvalidArgumentError("a certificate or key for " + endpoint.Address() +
                                    " is unusable: " + error.code().message());
}

}  // namespace npud::kube
