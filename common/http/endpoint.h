// Where a server is, how to verify it, and the credentials to present to it.
#pragma once

#include <optional>
#include <string>

#include "common/base/files.h"

namespace npud {

// The server's certificate is always verified: there is no way to turn that off.
struct TlsOptions {
  std::string authority_pem;  // Empty for the system's authorities.
  std::string server_name;    // If the certificate names something other than the host.
  std::string certificate_pem;
  std::string key_pem;
  bool require_version_1_3 = false;
};

struct HttpEndpoint {
  std::string host;  // A name, or an IPv4 or IPv6 address without brackets.
  uint16_t port = 0;
  Path socket;  // Instead of host and port.
  std::string path_prefix;
  std::optional<TlsOptions> tls;
  // Sent only over TLS. The file is read for each request, because kubelet rotates it.
  std::string token;
  Path token_file;

  // "host:port", or the socket's path.
  std::string Address() const {
    if (!socket.empty()) return socket;
    const bool ipv6 = host.find(':') != std::string::npos;
    return (ipv6 ? "[" + host + "]" : host) + ":" + std::to_string(port);
  }
};

}  // namespace npud
