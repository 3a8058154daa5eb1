// The services that the binary holds.
#pragma once

#include <span>

#include "common/service/service.h"

namespace npud::cli {

// In the order in which they start.
std::span<const ServiceEntry> Catalog();

}  // namespace npud::cli
