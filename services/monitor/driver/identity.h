// Asks the driver and sysfs what a chip is and where it sits.
#pragma once

#include "services/monitor/driver/dcmi.h"
#include "services/monitor/driver/host.h"

namespace npud::monitor {

struct Identity {
  api::Board board;
  api::Chip chip;
};

// Updates `identity`, whose chip must have its IDs. A detail that cannot be read keeps its value.
// Fails if the chip cannot be told from those of other families or products.
absl::Status ReadIdentity(const Dcmi& driver, const Host& host, Identity& identity);

// Updates the chip's vNPUs. Fails if it may have some that could not be read.
absl::Status ReadVnpus(const Dcmi& driver, Identity& identity);

}  // namespace npud::monitor
