#include "common/kube/kubeconfig.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/base/utf8.h"

namespace npud::kube {
namespace {

bool IsHostName(std::string_view host) {
  return !host.empty() && std::ranges::all_of(host, [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-._:%").find(c) != std::string_view::npos;
  });
}

absl::StatusOr<Endpoint> ParseUrl(const std::string& url) {
  absl::Status invalid =
      absl::InvalidArgumentError("the server \"" + url + "\" is not like https://HOST:PORT");
  Endpoint endpoint;
  std::string_view rest = url;
  if (rest.starts_with("https://")) {
    endpoint.tls.emplace();
  } else if (!rest.starts_with("http://")) {
    return invalid;
  }
  rest.remove_prefix(rest.find("//") + 2);
  while (rest.ends_with('/')) rest.remove_suffix(1);
  if (const size_t slash = rest.find('/'); slash != std::string_view::npos) {
    endpoint.path_prefix = rest.substr(slash);
    rest = rest.substr(0, slash);
  }
  endpoint.port = endpoint.tls ? 443 : 80;
  if (const size_t colon = rest.rfind(':'); colon != std::string_view::npos && rest.back() != ']') {
    endpoint.port = ParseInteger<uint16_t>(rest.substr(colon + 1)).value_or(0);
    rest = rest.substr(0, colon);
  }
  if (rest.starts_with('[') && rest.ends_with(']')) rest = rest.substr(1, rest.size() - 2);
  endpoint.host = rest;
  if (!IsHostName(endpoint.host) || endpoint.port == 0 ||
      !std::ranges::all_of(endpoint.path_prefix, absl::ascii_isgraph)) {
    return invalid;
  }
  return endpoint;
}

std::string TextOf(const YAML::Node& entry, const std::string& key) {
  return std::string(Trim(entry[key].as<std::string>("")));
}

// A kubeconfig lists its entries as `clusters: [{name: NAME, cluster: ENTRY}]`.
absl::StatusOr<YAML::Node> FindEntry(const YAML::Node& config, const std::string& kind,
                                     const std::string& name) {
  for (const YAML::Node& entry : config[kind + "s"]) {
    if (TextOf(entry, "name") == name) return entry[kind];
  }
  return absl::InvalidArgumentError(fmt::format("there is no {} named \"{}\"", kind, name));
}

// PEM is given either in place as KEY-data, or as the path KEY.
absl::StatusOr<std::string> ReadPem(const YAML::Node& entry, const std::string& key,
                                    const Path& folder, const FileReader& read) {
  if (const std::string path = TextOf(entry, key); !path.empty()) return read(folder / path);
  std::string pem;
  if (absl::Base64Unescape(TextOf(entry, key + "-data"), &pem)) return pem;
  return absl::InvalidArgumentError(key + "-data is not base64");
}

absl::Status AddCredentials(const YAML::Node& user, const Path& folder, const FileReader& read,
                            Endpoint& endpoint) {
  for (const char* key : {"exec", "auth-provider", "username"}) {
    if (user[key] && !user[key].IsNull()) {
      return absl::InvalidArgumentError(
          fmt::format("\"{}\" is not supported; use a token or a client certificate", key));
    }
  }
  ASSIGN_OR_RETURN(endpoint.tls->certificate_pem,
                   ReadPem(user, "client-certificate", folder, read));
  ASSIGN_OR_RETURN(endpoint.tls->key_pem, ReadPem(user, "client-key", folder, read));
  endpoint.token = TextOf(user, "token");
  if (user["tokenFile"]) endpoint.token_file = folder / TextOf(user, "tokenFile");
  return absl::OkStatus();
}

absl::StatusOr<Endpoint> ReadCurrentContext(const std::string& text, const Path& folder,
                                            const FileReader& read) try {
  const YAML::Node config = YAML::Load(text);
  ASSIGN_OR_RETURN(const YAML::Node context,
                   FindEntry(config, "context", TextOf(config, "current-context")));
  ASSIGN_OR_RETURN(const YAML::Node cluster,
                   FindEntry(config, "cluster", TextOf(context, "cluster")));
  ASSIGN_OR_RETURN(Endpoint endpoint, ParseUrl(TextOf(cluster, "server")));
  if (!endpoint.tls) return endpoint;
  if (cluster["insecure-skip-tls-verify"].as<bool>(false)) {
    return absl::InvalidArgumentError(
        "insecure-skip-tls-verify is not supported; give a certificate-authority");
  }
  ASSIGN_OR_RETURN(endpoint.tls->authority_pem,
                   ReadPem(cluster, "certificate-authority", folder, read));
  endpoint.tls->server_name = TextOf(cluster, "tls-server-name");
  ASSIGN_OR_RETURN(const YAML::Node user, FindEntry(config, "user", TextOf(context, "user")));
  RETURN_IF_ERROR(AddCredentials(user, folder, read, endpoint));
  return endpoint;
} catch (const YAML::Exception& error) {
  return absl::InvalidArgumentError(error.what());
}

}  // namespace

std::string Endpoint::Address() const {
  if (!socket.empty()) return socket;
  const bool ipv6 = host.find(':') != std::string::npos;
  return fmt::format("{}:{}", ipv6 ? "[" + host + "]" : host, port);
}

absl::StatusOr<Endpoint> FromServiceAccount(const Path& folder, const std::string& host,
                                            uint16_t port) {
  ASSIGN_OR_RETURN(std::string authority, ReadFile(folder / "ca.crt"));
  return Endpoint{.host = host,
                  .port = port,
                  .tls = Tls{.authority_pem = std::move(authority)},
                  .token_file = folder / "token"};
}

absl::StatusOr<Endpoint> FromKubeconfig(const Path& file, const FileReader& read) {
  ASSIGN_OR_RETURN(const std::string text, read(file));
  absl::StatusOr<Endpoint> endpoint = ReadCurrentContext(text, file.parent_path(), read);
  if (endpoint.ok()) return endpoint;
  const absl::Status error(endpoint.status().code(), Excerpt(MessageOf(endpoint.status()), 500));
  return WithContext(file.string(), error);
}

}  // namespace npud::kube
