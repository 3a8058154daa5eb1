#include "common/kube/kubeconfig.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <boost/url/parse.hpp>

#include "common/base/text.h"
#include "common/base/utf8.h"

namespace npud::kube {
namespace {

absl::StatusOr<HttpEndpoint> ParseUrl(const std::string& text) {
  absl::Status invalid =
      absl::InvalidArgumentError("the server \"" + text + "\" is not like https://HOST:PORT");
  const auto url = boost::urls::parse_absolute_uri(text);
  if (!url || url->has_userinfo() || url->has_query()) return invalid;
  const bool tls = url->scheme() == "https";
  HttpEndpoint endpoint{.host = std::string(url->encoded_host_address()),
                        .path_prefix = std::string(url->encoded_path())};
  endpoint.port = tls ? 443 : 80;
  if (url->has_port()) endpoint.port = ParseInteger<uint16_t>(url->port()).value_or(0);
  if ((!tls && url->scheme() != "http") || endpoint.host.empty() || endpoint.port == 0) {
    return invalid;
  }
  if (tls) endpoint.tls.emplace();
  while (endpoint.path_prefix.ends_with('/')) endpoint.path_prefix.pop_back();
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
                            HttpEndpoint& endpoint) {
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

absl::StatusOr<HttpEndpoint> ReadCurrentContext(const std::string& text, const Path& folder,
                                                const FileReader& read) try {
  const YAML::Node config = YAML::Load(text);
  ASSIGN_OR_RETURN(const YAML::Node context,
                   FindEntry(config, "context", TextOf(config, "current-context")));
  ASSIGN_OR_RETURN(const YAML::Node cluster,
                   FindEntry(config, "cluster", TextOf(context, "cluster")));
  ASSIGN_OR_RETURN(HttpEndpoint endpoint, ParseUrl(TextOf(cluster, "server")));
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

absl::StatusOr<HttpEndpoint> FromServiceAccount(const Path& folder, const std::string& host,
                                                uint16_t port) {
  ASSIGN_OR_RETURN(std::string authority, ReadFile(folder / "ca.crt"));
  return HttpEndpoint{.host = host,
                      .port = port,
                      .tls = TlsOptions{.authority_pem = std::move(authority)},
                      .token_file = folder / "token"};
}

absl::StatusOr<HttpEndpoint> FromKubeconfig(const Path& file, const FileReader& read) {
  ASSIGN_OR_RETURN(const std::string text, read(file));
  absl::StatusOr<HttpEndpoint> endpoint = ReadCurrentContext(text, file.parent_path(), read);
  if (endpoint.ok()) return endpoint;
  const absl::Status error(endpoint.status().code(), Excerpt(MessageOf(endpoint.status()), 500));
  return WithContext(file.string(), error);
}

}  // namespace npud::kube
