#include "common/kube/scripted_server.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <stdexcept>

namespace npud::kube {
namespace {

Fd Listen(const sockaddr* address, socklen_t size) {
  Fd listener(socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (bind(listener.get(), address, size) != 0 || listen(listener.get(), 16) != 0) {
    throw std::runtime_error(MessageOf(ErrnoError("cannot listen")));
  }
  return listener;
}

}  // namespace

void ScriptedServer::Request::Send(std::string_view bytes) const {
  send(fd, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

void ScriptedServer::Request::Answer(int code, const Json& content,
                                     std::string_view extra_fields) const {
  const std::string text = ToJson(content);
  Send(fmt::format("HTTP/1.1 {} X\r\n{}Content-Length: {}\r\n\r\n{}", code, extra_fields,
                   text.size(), text));
}

void ScriptedServer::Request::OpenStream() const {
  Send("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
}

void ScriptedServer::Request::SendLine(const Json& line) const {
  const std::string text = ToJson(line) + "\n";
  Send(fmt::format("{:x}\r\n{}\r\n", text.size(), text));
}

void ScriptedServer::Request::EndStream() const { Send("0\r\n\r\n"); }
void ScriptedServer::Request::HangUp() const { shutdown(fd, SHUT_RDWR); }

ScriptedServer::ScriptedServer(Loop& loop, const std::string& address) : loop_(loop) {
  if (address.starts_with('/')) {
    sockaddr_un local{.sun_family = AF_UNIX};
    address.copy(local.sun_path, sizeof local.sun_path - 1);
    listener_ = Listen(reinterpret_cast<sockaddr*>(&local), sizeof local);
    endpoint_.socket = address;
  } else {
    addrinfo* found = nullptr;
    if (getaddrinfo(address.c_str(), "0", nullptr, &found) != 0) throw std::runtime_error(address);
    listener_ = Listen(found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    sockaddr_in6 bound{};  // An IPv4 address has its port in the same place.
    socklen_t size = sizeof bound;
    getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&bound), &size);
    endpoint_.host = address;
    endpoint_.port = ntohs(bound.sin6_port);
  }
  accepting_ = loop.OnReadable(listener_.get(), [this] { Accept(); });
}

ScriptedServer::Request ScriptedServer::Next() {
  if (!loop_.RunUntil([this] { return !requests_.empty(); }, 30s)) {
    throw std::runtime_error("no request came");
  }
  Request request = std::move(requests_.front());
  requests_.pop_front();
  return request;
}

void ScriptedServer::Accept() {
  while (Fd socket{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    Peer& peer = peers_.emplace_back(Peer{.socket = std::move(socket)});
    peer.reading = loop_.OnReadable(peer.socket.get(), [this, &peer] { Read(peer); });
  }
}

void ScriptedServer::Read(Peer& peer) {
  std::array<char, 4096> block{};
  ssize_t size = 0;
  while ((size = recv(peer.socket.get(), block.data(), block.size(), MSG_DONTWAIT)) > 0) {
    peer.received.append(block.data(), size);
  }
  if (size == 0) peer.reading.Cancel();
  const size_t end = peer.received.find("\r\n\r\n");
  if (end == std::string::npos) return;
  Request request{peer.received.substr(0, end), peer.received.substr(end + 4), peer.socket.get()};
  constexpr std::string_view kLength = "Content-Length: ";
  const size_t length = request.head.find(kLength);
  if (length != std::string::npos &&
      request.body.size() < std::stoul(request.head.substr(length + kLength.size()))) {
    return;
  }
  peer.received.clear();
  requests_.push_back(std::move(request));
}

}  // namespace npud::kube
