// The services that the binary holds.
#pragma once

#include <span>

#include "services/supervisor/host.h"

namespace npud::cli {

// In the order in which they start.
std::span<const supervisor::ServiceEntry> Catalog();

}  // namespace npud::cli
