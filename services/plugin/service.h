// The device-plugin front: the only process that talks to kubelet's plugin sockets.
#pragma once

#include "common/service.h"

namespace npud::plugin {

absl::StatusOr<std::unique_ptr<Service>> Start(const ServiceContext& context);

}  // namespace npud::plugin
