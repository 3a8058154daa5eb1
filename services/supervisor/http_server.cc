#include "services/supervisor/http_server.h"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <list>
#include <optional>

namespace npud::supervisor {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr Duration kConnectionTimeout = 10s;
// Past this the oldest connection is closed, so that idle clients cannot lock a probe out.
constexpr size_t kMostConnections = 64;

absl::StatusOr<asio::ssl::context> LoadCertificate(const Settings& settings) {
  asio::ssl::context context(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  const auto failure = [](const char* setting, const Path& file, error_code error) {
    return absl::InvalidArgumentError(
        fmt::format("{}: cannot use {}: {}", setting, file.string(), error.message()));
  };
  error_code error;
  if (context.use_certificate_chain_file(settings.http.tls_certificate, error)) {
    return failure("http.tlsCertificate", settings.http.tls_certificate, error);
  }
  if (context.use_private_key_file(settings.http.tls_key, asio::ssl::context::pem, error)) {
    return failure("http.tlsKey", settings.http.tls_key, error);
  }
  return context;
}

class HttpSession : public std::enable_shared_from_this<HttpSession> {
 public:
  HttpSession(tcp::socket socket, HttpHandler handler)
      : socket_(std::move(socket)), handler_(std::move(handler)) {}

  void Start(Loop& loop, asio::ssl::context* tls) {
    deadline_ = loop.After(kConnectionTimeout, [this] { Close(); });
    if (!tls) {
      Read();
      return;
    }
    tls_.emplace(socket_, *tls);
    tls_->async_handshake(asio::ssl::stream_base::server,
                          [self = shared_from_this()](error_code error) {
                            if (!error) self->Read();
                          });
  }

  void Close() {
    error_code ignored;
    std::ignore = socket_.close(ignored);
  }

 private:
  void WithStream(const auto& operation) {
    if (tls_) {
      operation(*tls_);
    } else {
      operation(socket_);
    }
  }

  void Read() {
    WithStream([this](auto& stream) {
      http::async_read(
          stream, buffer_, request_, [self = shared_from_this()](error_code error, size_t) {
            if (!error || error == http::error::unexpected_body) {
              self->Serve();
            } else if (error == http::error::header_limit) {
              self->Write({431, "the header is larger than the limit of 8192 bytes\n"});
            }
          });
    });
  }

  void Serve() {
    if (request_.method() != http::verb::get) {
      Write({405, "only GET is allowed\n"});
      return;
    }
    const std::string_view target = request_.target();
    handler_(target.substr(0, target.find('?')),
             [self = shared_from_this()](HttpReply response) { self->Write(std::move(response)); });
  }

  void Write(HttpReply response) {
    response_.result(response.status);
    response_.set(http::field::content_type, "text/plain; version=0.0.4; charset=utf-8");
    response_.keep_alive(false);
    response_.body() = std::move(response.body);
    response_.prepare_payload();
    WithStream([this](auto& stream) {
      http::async_write(stream, response_, [self = shared_from_this()](error_code, size_t) {});
    });
  }

  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  HttpHandler handler_;
  boost::beast::flat_buffer buffer_;
  http::request<http::empty_body> request_;  // Beast refuses headers of more than 8 KiB
  http::response<http::string_body> response_;
  Handle deadline_;
};

class HttpListener : public std::enable_shared_from_this<HttpListener> {
 public:
  HttpListener(Loop& loop, const Settings& settings, HttpHandler handler)
      : loop_(loop), settings_(settings), handler_(std::move(handler)), acceptor_(loop.context()) {}

  absl::Status Open() {
    const auto& wanted = settings_.http;
    tcp::endpoint address(tcp::v6(), wanted.port);
    error_code error;
    if (!wanted.address.empty()) address.address(asio::ip::make_address(wanted.address, error));
    if (acceptor_.open(address.protocol(), error) && wanted.address.empty()) {
      address.address(asio::ip::address_v4::any());  // a kernel without IPv6
      std::ignore = acceptor_.open(address.protocol(), error);
    }
    if (error ||
        (address.address().is_v6() && acceptor_.set_option(asio::ip::v6_only(false), error)) ||
        acceptor_.set_option(tcp::acceptor::reuse_address(true), error) ||
        acceptor_.bind(address, error) ||
        acceptor_.listen(tcp::acceptor::max_listen_connections, error)) {
      return absl::UnavailableError(
          fmt::format("http.port: cannot listen on port {}: {}", wanted.port, error.message()));
    }
    log::Info("serving HTTP on port {}", acceptor_.local_endpoint().port());
    Accept();
    return absl::OkStatus();
  }

  void Close() {
    pause_.Cancel();
    acceptor_.close();
    for (const auto& weak : connections_) {
      if (const auto connection = weak.lock()) connection->Close();
    }
  }

 private:
  void Accept() {
    acceptor_.async_accept([this, self = shared_from_this()](error_code error, tcp::socket socket) {
      if (!acceptor_.is_open()) return;
      if (error) {
        pause_ = loop_.After(100ms, [this] { Accept(); });  // out of descriptors, most likely
        return;
      }
      Admit(std::move(socket));
      Accept();
    });
  }

  void Admit(tcp::socket socket) {
    connections_.remove_if([](const auto& weak) { return weak.expired(); });
    if (connections_.size() == kMostConnections) {
      connections_.front().lock()->Close();
      connections_.pop_front();
    }
    const auto connection = std::make_shared<HttpSession>(std::move(socket), handler_);
    connections_.push_back(connection);
    if (settings_.http.tls_certificate.empty()) {
      connection->Start(loop_, nullptr);
    } else if (auto tls = LoadCertificate(settings_); tls.ok()) {
      connection->Start(loop_, &*tls);
    } else {
      log::Error("{}", tls.status());
    }
  }

  Loop& loop_;
  const Settings& settings_;
  HttpHandler handler_;
  tcp::acceptor acceptor_;
  std::list<std::weak_ptr<HttpSession>> connections_;
  Handle pause_;
};

}  // namespace

absl::StatusOr<Handle> ServeHttp(Loop& loop, const Settings& settings, HttpHandler handler) {
  if (!settings.http.tls_certificate.empty()) RETURN_IF_ERROR(LoadCertificate(settings).status());
  const auto listener = std::make_shared<HttpListener>(loop, settings, std::move(handler));
  RETURN_IF_ERROR(listener->Open());
  return Handle([listener] { listener->Close(); });
}

}  // namespace npud::supervisor
