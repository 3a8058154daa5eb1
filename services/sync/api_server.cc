#include "services/sync/api_server.h"

namespace npud::sync {

absl::StatusOr<HttpEndpoint> FindApiServer(const Settings& settings) {
  const auto& api = settings.kubernetes;
  if (settings.node.name.empty()) {
    return absl::InvalidArgumentError("node.name (NODE_NAME) must be set");
  }
  if (!api.kubeconfig.empty()) return kube::FromKubeconfig(api.kubeconfig);
  if (api.api_host.empty()) {
    return absl::InvalidArgumentError(
        "no API server is known: set kubernetes.kubeconfig, or kubernetes.enabled: false");
  }
  return kube::FromServiceAccount(api.service_account.local, api.api_host, api.api_port);
}

}  // namespace npud::sync
