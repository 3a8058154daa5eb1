// The only process that talks to the API server.
#pragma once

#include "common/checkup.h"
#include "common/service.h"

namespace npud::sync {

absl::StatusOr<std::unique_ptr<Service>> Start(const ServiceContext& context);

std::vector<Check> Examine(const Settings& settings);

}  // namespace npud::sync
