// What a service is to the process that hosts it.
#pragma once

#include <memory>
#include <string>

#include "common/rpc/server.h"
#include "common/service/doctor_check.h"
#include "common/service/metrics.h"
#include "common/settings/settings.h"

namespace npud {

// All of it outlives the service.
struct ServiceContext {
  // Stopping it ends the process in good order, and the supervisor starts a fresh one.
  Loop& loop;
  // The live settings change in place.
  const Settings& settings;
  // Listens on the service's socket once the service has started and added its methods.
  rpc::Server& server;
  // For counters and histograms.
  Metrics& metrics;
};

// Destroyed when the process is told to stop. It may be killed without that at any instant.
class Service {
 public:
  virtual ~Service() = default;

  // Why the pod is not ready; empty if it is, as far as this service goes.
  virtual std::string NotReady() const = 0;
  // What is wrong although the node can still take pods.
  virtual std::string Degraded() const { return ""; }
  // Adds the gauges that describe this instant to one scrape.
  virtual void Collect(Metrics& /*scrape*/) const {}
  virtual void OnSettingsChanged() {}
  // SIGHUP.
  virtual void OnHangUp() {}
};

using StartService = absl::StatusOr<std::unique_ptr<Service>> (*)(const ServiceContext&);

struct ServiceEntry {
  const char* name;
  StartService start;
  bool (*enabled)(const Settings&);
  // May be null.
  DoctorChecks doctor_checks = nullptr;
  // Between a fault and kubelet. The others hear of the fault at the same instant, and give way.
  bool urgent = false;
  bool keeps_capabilities = false;
};

// Where the supervisor leaves every setting, resolved, for the services and the command line.
inline Path ResolvedSettingsFile(const Settings& settings) {
  return settings.run_directory.local / "settings.yaml";
}

// `service` is "supervisor", "monitor", "plugin", "sync", "topology" or "duplicates".
inline Path SocketOf(const Settings& settings, const std::string& service) {
  return settings.run_directory.local / (service + ".sock");
}

}  // namespace npud
