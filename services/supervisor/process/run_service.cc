#include "services/supervisor/process/run_service.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/settings/load.h"
#include "protos/service.rpc.h"
#include "services/supervisor/process/capabilities.h"

namespace npud::supervisor {
namespace {

constexpr int kBackgroundNiceness = 10;

// False once the supervisor is gone.
bool SendHeartbeat() { return write(kHeartbeatFd, ".", 1) == 1 || errno == EAGAIN; }

absl::Status BindToSupervisor(const ServiceEntry& service) {
  struct stat heartbeat{};
  if (fstat(kHeartbeatFd, &heartbeat) != 0 || !S_ISFIFO(heartbeat.st_mode)) {
    return absl::FailedPreconditionError("only the supervisor starts services; use npud run");
  }
  fcntl(kHeartbeatFd, F_SETFD, FD_CLOEXEC);
  prctl(PR_SET_NAME, fmt::format("npud-{}", service.name).c_str());
  if (!service.urgent) setpriority(PRIO_PROCESS, 0, kBackgroundNiceness);
  if (!service.keeps_capabilities) RETURN_IF_ERROR(DropCapabilitiesPermanently());
  // The first heartbeat shows that the supervisor had not died before this took effect.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  return SendHeartbeat() ? absl::OkStatus() : absl::AbortedError("the supervisor is gone");
}

void Reload(Settings& settings, Service& service) {
  const absl::StatusOr<Settings> edited =
      settings::Load({{"-config", ResolvedSettingsFile(settings)}});
  if (!edited.ok()) {
    log::Error("{}", edited.status());
    return;
  }
  settings::ApplyLiveChanges(*edited, settings);
  log::SetLevel(settings.log.level);
  service.OnSettingsChanged();
}

api::Report MakeReport(const Service& service, const Metrics& metrics, bool with_metrics) {
  api::Report report;
  report.set_not_ready(service.NotReady());
  report.set_degraded(service.Degraded());
  if (with_metrics) {
    Metrics scrape;
    service.Collect(scrape);
    report.set_metrics(metrics.Text() + scrape.Text());
  }
  return report;
}

}  // namespace

absl::Status RunService(const ServiceEntry& service, Settings settings) {
  RETURN_IF_ERROR(BindToSupervisor(service));
  Loop loop;
  Metrics metrics;
  rpc::Server server(loop);
  ASSIGN_OR_RETURN(const std::unique_ptr<Service> running,
                   service.start({loop, settings, server, metrics}));
  server.OnCall(api::Process::kGetReport,
                [&](const api::ReportRequest& request, const auto& reply) {
                  reply(MakeReport(*running, metrics, request.with_metrics()));
                });
  RETURN_IF_ERROR(server.Listen(SocketOf(settings, service.name)));

  const Handle heartbeat =
      loop.Every(settings.stall_timeout / kHeartbeatsPerTimeout, SendHeartbeat);
  const Handle signals =
      loop.OnSignals({kServiceSignals.begin(), kServiceSignals.end()}, [&](int signal) {
        if (signal == kReloadSignal) {
          Reload(settings, *running);
        } else if (signal == SIGHUP) {
          running->OnHangUp();
        } else {
          loop.Stop();
        }
      });
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  loop.Run();
  return absl::OkStatus();
}

}  // namespace npud::supervisor
