// Tells who really has each chip, according to the container runtimes.
#pragma once

#include "common/service/doctor_check.h"
#include "common/service/service.h"

namespace npud::duplicates {

absl::StatusOr<std::unique_ptr<Service>> Start(const ServiceContext& context);

std::vector<Check> RunDoctorChecks(const Settings& settings);

}  // namespace npud::duplicates
