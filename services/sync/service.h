// The only process that talks to the API server.
#pragma once

#include "common/service.h"

namespace npud::sync {

absl::StatusOr<std::unique_ptr<Service>> Start(const ServiceContext& context);

}  // namespace npud::sync
