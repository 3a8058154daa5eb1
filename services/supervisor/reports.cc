#include "services/supervisor/reports.h"

#include "common/base/version.h"
#include "common/service/metrics.h"
#include "protos/service.rpc.h"

namespace npud::supervisor {
namespace {

constexpr Duration kReportTimeout = 1s;

constexpr Gauge kBuild{"npud_build_info", "Always 1, with the version."};
constexpr Gauge kReady{"npud_service_ready", "Whether the service runs and can do its job."};
constexpr Gauge kDegraded{"npud_service_degraded",
                          "Whether it has a problem that does not stop allocation."};
constexpr Counter kRestarts{"npud_service_restarts_total",
                            "Times that the service was started again."};

// Owns the calls, whose callbacks own it in turn until the last has ended.
struct PendingReports {
  api::Services services;
  std::vector<Handle> calls;
  size_t outstanding;
  std::function<void(api::Services)> done;
};

}  // namespace

void GatherReports(std::list<ServiceProcess>& processes, bool with_metrics,
                   std::function<void(api::Services)> done) {
  if (processes.empty()) {
    done({});
    return;
  }
  api::ReportRequest request;
  request.set_with_metrics(with_metrics);
  const auto pending =
      std::make_shared<PendingReports>(PendingReports{{}, {}, processes.size(), std::move(done)});
  for (ServiceProcess& process : processes) {
    api::ServiceState* state = pending->services.add_services();
    *state = process.state();
    const auto on_report = [pending, state, &process](absl::StatusOr<api::Report> report) {
      if (report.ok()) {
        *state->mutable_report() = *std::move(report);
      } else {
        state->mutable_report()->set_not_ready(process.problem().empty() ? "does not answer"
                                                                         : process.problem());
      }
      if (--pending->outstanding == 0) pending->done(std::move(pending->services));
    };
    pending->calls.push_back(
        process.client().Call(api::Process::kGetReport, request, kReportTimeout, on_report));
  }
}

std::string ReasonsNotReady(const api::Services& services) {
  std::string reasons;
  for (const api::ServiceState& service : services.services()) {
    if (service.report().not_ready().empty()) continue;
    reasons += fmt::format("{}: {}\n", service.name(), service.report().not_ready());
  }
  return reasons;
}

std::string JoinMetrics(const api::Services& services) {
  Metrics own;
  own.Set(kBuild, {{"version", kVersion}}, 1);
  std::string theirs;
  for (const api::ServiceState& service : services.services()) {
    const Metrics::Labels labels = {{"component", service.name()}};
    own.Set(kReady, labels, service.report().not_ready().empty() ? 1 : 0);
    own.Set(kDegraded, labels, service.report().degraded().empty() ? 0 : 1);
    own.Add(kRestarts, labels, service.restarts());
    theirs += service.report().metrics();
  }
  return own.Text() + theirs;
}

}  // namespace npud::supervisor
