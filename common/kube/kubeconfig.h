// Finds the API server and its credentials, in a pod's service account or in a kubeconfig.
#pragma once

#include <functional>

#include "common/http/endpoint.h"

namespace npud::kube {

// `host` and `port` are KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT.
absl::StatusOr<HttpEndpoint> FromServiceAccount(const Path& folder, const std::string& host,
                                                uint16_t port);

using FileReader = std::function<absl::StatusOr<std::string>(const Path&)>;

// The file's current context. `read` gives that file and the certificates that it names.
absl::StatusOr<HttpEndpoint> FromKubeconfig(
    const Path& file, const FileReader& read = [](const Path& path) { return ReadFile(path); });

}  // namespace npud::kube
