// Tells who really has each chip, according to the container runtimes.
#pragma once

#include "common/service.h"

namespace npud::duplicates {

absl::StatusOr<std::unique_ptr<Service>> Start(const ServiceContext& context);

}  // namespace npud::duplicates
