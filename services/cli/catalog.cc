#include "services/cli/catalog.h"

#include "services/duplicates/service.h"
#include "services/monitor/service.h"
#include "services/plugin/service.h"
#include "services/sync/service.h"
#include "services/topology/service.h"

namespace npud::cli {

std::span<const ServiceEntry> Catalog() {
  static constexpr auto kServices = std::to_array<ServiceEntry>({
      {"monitor", monitor::Start, [](const Settings&) { return true; }, monitor::RunDoctorChecks,
       /*urgent=*/true, /*keeps_capabilities=*/true},
      {"sync", sync::Start, [](const Settings& s) { return s.kubernetes.enabled; },
       sync::RunDoctorChecks},
      {"topology", topology::Start, [](const Settings& s) { return s.topology.enabled; }},
      {"duplicates", duplicates::Start, [](const Settings& s) { return s.duplicates.enabled; },
       duplicates::RunDoctorChecks},
      {"plugin", plugin::Start, [](const Settings&) { return true; }, plugin::RunDoctorChecks,
       /*urgent=*/true},
  });
  return kServices;
}

}  // namespace npud::cli
