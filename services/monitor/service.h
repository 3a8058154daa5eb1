// The monitor: the only process that talks to the driver. It publishes Hardware.
#pragma once

#include "common/service.h"

namespace npud::monitor {

absl::StatusOr<std::unique_ptr<Service>> Start(const ServiceContext& context);

}  // namespace npud::monitor
