// The inside of a service's process: the other end of what Child does from outside.
#pragma once

#include <array>
#include <csignal>

#include "common/checkup.h"
#include "common/service.h"

namespace npud::supervisor {

struct ServiceEntry {
  const char* name;
  StartService start;
  bool (*enabled)(const Settings&);
  // May be null.
  Examine examine = nullptr;
  // Between a fault and kubelet. The others hear of the fault at the same instant, and give way.
  bool urgent = false;
  bool keeps_capabilities = false;
};

// The service writes a byte here from its loop, three times in each stallTimeout.
inline constexpr int kHeartbeatFd = 3;
inline constexpr int kBeatsPerTimeout = 3;
// Tells a service to read the live settings again.
inline constexpr int kReloadSignal = SIGUSR1;
// Blocked from the start of the process until it can handle them.
inline constexpr std::array kServiceSignals = {SIGTERM, SIGINT, SIGQUIT, SIGHUP, kReloadSignal};

// Where the supervisor leaves every setting, resolved, for the services and the command line.
inline Path ResolvedSettingsFile(const Settings& settings) {
  return settings.run_directory.local / "settings.yaml";
}

// Runs the service until it is told to stop.
absl::Status Host(const ServiceEntry& service, Settings settings);

}  // namespace npud::supervisor
