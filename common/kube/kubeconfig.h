// Where a server is, how to know it, and how to prove who we are.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/files.h"
#include "common/base/status.h"

namespace npud::kube {

// The server's certificate is always verified: there is no way to turn that off.
struct Tls {
  std::string authority_pem;  // Empty for the system's authorities.
  std::string server_name;    // If the certificate names something other than the host.
  std::string certificate_pem;
  std::string key_pem;
  bool require_version_1_3 = false;
};

struct Endpoint {
  std::string host;  // A name, or an IPv4 or IPv6 address without brackets.
  uint16_t port = 0;
  Path socket;  // Instead of host and port.
  std::string path_prefix;
  std::optional<Tls> tls;
  // Sent only over TLS. The file is read for each request, because kubelet rotates it.
  std::string token;
  Path token_file;

  // "host:port", or the socket's path.
  std::string Address() const;
};

// `host` and `port` are KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT.
absl::StatusOr<Endpoint> FromServiceAccount(const Path& folder, const std::string& host,
                                            uint16_t port);

using FileReader = std::function<absl::StatusOr<std::string>(const Path&)>;

// The file's current context. `read` gives that file and the certificates that it names.
absl::StatusOr<Endpoint> FromKubeconfig(
    const Path& file, const FileReader& read = [](const Path& path) { return ReadFile(path); });

}  // namespace npud::kube
