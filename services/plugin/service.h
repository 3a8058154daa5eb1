// The only process that talks to kubelet's plugin sockets.
#pragma once

#include "common/service/doctor_check.h"
#include "common/service/service.h"

namespace npud::plugin {

absl::StatusOr<std::unique_ptr<Service>> Start(const ServiceContext& context);

std::vector<Check> RunDoctorChecks(const Settings& settings);

}  // namespace npud::plugin
