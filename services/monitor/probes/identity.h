// Asks the driver and sysfs what a chip is and where it sits.
#pragma once

#include "common/driver/dcmi.h"
#include "common/driver/driver_paths.h"

namespace npud::monitor {

struct Identity {
  api::Board board;
  api::Chip chip;
};

// Each of these updates `identity`, whose chip must have its IDs. A detail that cannot be read
// keeps its value.
using IdentityStep = absl::Status (*)(const Dcmi& driver, const DriverPaths& paths,
                                      Identity& identity);

// What the host knows without asking the chip: its model and its place.
absl::Status ReadModel(const Dcmi& driver, const DriverPaths& paths, Identity& identity);
// Leaves the die ID empty if the chip has none.
absl::Status ReadDieId(const Dcmi& driver, const DriverPaths& paths, Identity& identity);
// Fails if the chip may have vNPUs that could not be read.
absl::Status ReadVnpus(const Dcmi& driver, const DriverPaths& paths, Identity& identity);

// The rest, after ReadModel. Each is a message to the chip, which a dead one answers slowly.
std::span<const IdentityStep> DetailSteps();

// ReadModel and all the details.
absl::Status ReadIdentity(const Dcmi& driver, const DriverPaths& paths, Identity& identity);

}  // namespace npud::monitor
