// The monitor: the only process that talks to the driver. It publishes Hardware.
#pragma once

#include "common/service/doctor_check.h"
#include "common/service/service.h"

namespace npud::monitor {

absl::StatusOr<std::unique_ptr<Service>> Start(const ServiceContext& context);

// The driver's library, its chips and their device nodes.
std::vector<Check> RunDoctorChecks(const Settings& settings);

}  // namespace npud::monitor
