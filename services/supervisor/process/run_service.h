// The main function of a service's process, which the supervisor's ServiceProcess starts.
#pragma once

#include <array>
#include <csignal>

#include "common/service/service.h"

namespace npud::supervisor {

// The service writes a byte here from its loop, three times in each stallTimeout.
inline constexpr int kHeartbeatFd = 3;
inline constexpr int kHeartbeatsPerTimeout = 3;
// Tells a service to read the live settings again.
inline constexpr int kReloadSignal = SIGUSR1;
// Blocked from the start of the process until it can handle them.
inline constexpr std::array kServiceSignals = {SIGTERM, SIGINT, SIGQUIT, SIGHUP, kReloadSignal};

// Runs the service until it is told to stop.
absl::Status RunService(const ServiceEntry& service, Settings settings);

}  // namespace npud::supervisor
