// Writes the files that tell others how the node's chips are wired.
#pragma once

#include "common/service/service.h"

namespace npud::topology {

absl::StatusOr<std::unique_ptr<Service>> Start(const ServiceContext& context);

}  // namespace npud::topology
