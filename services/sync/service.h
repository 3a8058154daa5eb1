// The only process that talks to the API server.
#pragma once

#include "common/service/doctor_check.h"
#include "common/service/service.h"

namespace npud::sync {

absl::StatusOr<std::unique_ptr<Service>> Start(const ServiceContext& context);

std::vector<Check> RunDoctorChecks(const Settings& settings);

}  // namespace npud::sync
