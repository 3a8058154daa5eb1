// Collects every service's report, and formats them for /readyz and /metrics.
#pragma once

#include <list>

#include "services/supervisor/process/service_process.h"

namespace npud::supervisor {

// A service that does not answer within a second is reported as not ready.
void GatherReports(std::list<ServiceProcess>& processes, bool with_metrics,
                   std::function<void(api::Services)> done);

// One line for each service that is not ready.
std::string ReasonsNotReady(const api::Services& services);

std::string JoinMetrics(const api::Services& services);

}  // namespace npud::supervisor
