// Which API server the settings mean.
#pragma once

#include "common/kube/kubeconfig.h"
#include "common/settings/settings.h"

namespace npud::sync {

absl::StatusOr<HttpEndpoint> FindApiServer(const Settings& settings);

}  // namespace npud::sync
