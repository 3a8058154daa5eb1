#include "services/supervisor/supervisor.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "common/base/version.h"
#include "protos/service.rpc.h"
#include "services/supervisor/http_server.h"
#include "services/supervisor/live_settings.h"
#include "services/supervisor/log_file.h"
#include "services/supervisor/node_lock.h"
#include "services/supervisor/process/capabilities.h"
#include "services/supervisor/process/run_service.h"
#include "services/supervisor/reports.h"

namespace npud::supervisor {
namespace {

class Supervisor {
 public:
  Supervisor(const settings::Invocation& invocation, Settings settings,
             std::vector<ServiceEntry> services)
      : settings_(std::move(settings)),
        services_(std::move(services)),
        live_settings_(loop_, invocation, settings_, [this] { OnSettingsChanged(); }) {}

  absl::Status Run() {
    // Under hostPID this is not process 1, but it must still reap its services' orphans.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const Handle signals = loop_.OnSignals({SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM},
                                           [this](int signal) { OnSignal(signal); });
    Handle http;
    if (settings_.http.enabled) {
      ASSIGN_OR_RETURN(http,
                       ServeHttp(loop_, settings_, std::bind_front(&Supervisor::OnHttp, this)));
    }
    RETURN_IF_ERROR(DropCapabilitiesUntilExec());
    lock_.Acquire([this](const absl::Status& locked) {
      outcome_ = locked.ok() ? StartServices() : locked;
      if (!outcome_.ok()) Shutdown();
    });
    loop_.Run();
    return outcome_;
  }

 private:
  std::string Names() const {
    return fmt::to_string(fmt::join(services_ | std::views::transform(&ServiceEntry::name), ", "));
  }

  absl::Status StartServices() {
    RETURN_IF_ERROR(log_file_.Start(settings_));
    log::Info("npud {} is starting {}", kVersion, Names());
    RETURN_IF_ERROR(WithContext("runDirectory", WriteResolvedSettings()));
    for (const ServiceEntry& service : services_) {
      processes_.emplace_back(loop_, settings_, service.name);
      if (service.urgent) processes_.back().Start();
    }
    for (ServiceProcess& process : processes_) {
      if (process.state().started_ms() == 0) process.Start();
    }
    watchdog_ = loop_.Every(settings_.stall_timeout / kHeartbeatsPerTimeout, [this] {
      for (ServiceProcess& process : processes_) process.CheckHeartbeat();
    });

    server_.OnCall(api::Supervisor::kRestart, [this](const auto& request, const auto& reply) {
      OnRestart(request.service(), reply);
    });
    server_.OnCall(api::Supervisor::kListServices, [this](const auto&, const auto& reply) {
      Gather(/*with_metrics=*/false, reply);
    });
    return server_.Listen(SocketOf(settings_, "supervisor"));
  }

  absl::Status WriteResolvedSettings() const {
    RETURN_IF_ERROR(MakeDirectories(settings_.run_directory.local));
    return ReplaceFile(ResolvedSettingsFile(settings_), settings::ToYaml(settings_), 0600);
  }

  void OnSettingsChanged() {
    if (processes_.empty()) return;
    if (const absl::Status written = WriteResolvedSettings(); !written.ok())
      log::Error("{}", written);
    for (const ServiceProcess& process : processes_) process.Signal(kReloadSignal);
  }

  void OnSignal(int signal) {
    if (signal == SIGCHLD) {
      Reap();
    } else if (signal == SIGHUP) {
      live_settings_.Reload();
      for (const ServiceProcess& process : processes_) process.Signal(SIGHUP);
    } else {
      Shutdown();
    }
  }

  void Reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
      for (ServiceProcess& process : processes_) {
        if (process.state().pid() == pid) process.OnExit(status);
      }
    }
  }

  void Shutdown() {
    if (!std::exchange(stopping_, true)) StopFrom(processes_.rbegin());
  }

  void StopFrom(const std::list<ServiceProcess>::reverse_iterator& process) {
    if (process == processes_.rend()) {
      loop_.Stop();
    } else {
      process->Stop([this, process] { StopFrom(std::next(process)); });
    }
  }

  void OnRestart(const std::string& name, const decltype(api::Supervisor::kRestart)::Reply& reply) {
    for (ServiceProcess& process : processes_) {
      if (process.state().name() != name) continue;
      log::Info("restarting {} on request", name);
      process.Restart([reply] { reply(api::Empty()); });
      return;
    }
    reply(absl::NotFoundError(
        fmt::format("no service \"{:.60}\" runs here; there are {}", name, Names())));
  }

  void Gather(bool with_metrics, std::function<void(api::Services)> done) {
    GatherReports(processes_, with_metrics, [this, done = std::move(done)](api::Services services) {
      api::ServiceState& own = *services.add_services();
      own.set_name("supervisor");
      own.set_pid(getpid());
      own.set_started_ms(started_ms_);
      own.mutable_report()->set_not_ready(stopping_ ? "shutting down" : lock_.WaitingFor());
      own.mutable_report()->set_degraded(live_settings_.problem());
      done(std::move(services));
    });
  }

  void OnHttp(std::string_view path, const Respond& respond) {
    if (path == "/" || path == "/healthz") {
      const auto stuck = std::ranges::find_if(processes_, &ServiceProcess::unkillable);
      respond(stuck == processes_.end()
                  ? HttpReply{200, "ok"}
                  : HttpReply{503, "unhealthy: " + stuck->state().name() + " is stuck\n"});
    } else if (path == "/readyz") {
      Gather(/*with_metrics=*/false, [respond](const api::Services& services) {
        const std::string reasons = ReasonsNotReady(services);
        respond(reasons.empty() ? HttpReply{200, "ok"} : HttpReply{503, reasons});
      });
    } else if (path == "/metrics") {
      Gather(/*with_metrics=*/true,
             [respond](const api::Services& services) { respond({200, JoinMetrics(services)}); });
    } else {
      respond({404, "try /healthz, /readyz or /metrics\n"});
    }
  }

  Settings settings_;
  const std::vector<ServiceEntry> services_;
  const int64_t started_ms_ = UnixMillis();
  Loop loop_;
  // Released last, so that a successor binds its sockets only after ours are gone.
  NodeLock lock_{loop_, settings_};
  LogFile log_file_;
  LiveSettings live_settings_;
  std::list<ServiceProcess> processes_;
  rpc::Server server_{loop_};
  Handle watchdog_;
  bool stopping_ = false;
  absl::Status outcome_;
};

}  // namespace

absl::Status Supervise(const settings::Invocation& invocation, Settings settings,
                       const std::vector<ServiceEntry>& services) {
  return Supervisor(invocation, std::move(settings), services).Run();
}

}  // namespace npud::supervisor
