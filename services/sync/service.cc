#include "services/sync/service.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "common/base/log.h"
#include "common/rpc/snapshots.h"
#include "protos/cluster.rpc.h"
#include "protos/findings.rpc.h"
#include "protos/hardware.rpc.h"
#include "protos/holdings.rpc.h"
#include "services/sync/api_server.h"
#include "services/sync/device_info/device_info_writer.h"
#include "services/sync/events/event_writer.h"
#include "services/sync/jobs/job_mirror.h"
#include "services/sync/jobs/recovery_writer.h"
#include "services/sync/jobs/slow_node.h"
#include "services/sync/node/node_metadata.h"
#include "services/sync/node/node_writer.h"
#include "services/sync/pods/pod_annotator.h"
#include "services/sync/pods/pod_feed.h"
#include "services/sync/pods/pods.h"
#include "services/sync/shadow/shadow.h"

namespace npud::sync {
namespace {

constexpr Counter kRequests{"npud_api_requests_total", "Requests to the API server that ended."};
constexpr Histogram kRequestTime{"npud_api_request_duration_seconds",
                                 "How long requests to the API server took, watches aside."};
constexpr Gauge kPodSource{"npud_pod_source", "1 for the source that the pods are read from."};
constexpr Gauge kPublishing{"npud_api_in_sync",
                            "1 while the device-info ConfigMap can be watched and written."};
constexpr Gauge kDifferences{"npud_shadow_differences",
                             "In shadow mode, where the view differs from upstream's."};

constexpr Duration kAuditPeriod = 1h;

std::vector<PodFeed::Choice> PodSources(const PodSourceContext& context) {
  std::vector<PodFeed::Choice> choices = {
      {"pods-api", std::bind_front(WatchPodsApi, std::cref(context))},
      {"api-server", std::bind_front(WatchApiServer, std::cref(context))},
      {"kubelet", std::bind_front(PollKubelet, std::cref(context))}};
  if (context.settings.kubernetes.pods_from_kubelet) std::swap(choices[1], choices[2]);
  return choices;
}

kube::Informer::Options ConfigMapNamed(const std::string& name) {
  return {.selector = {kube::kConfigMap, kSystemNamespace, name}, .trim = kube::OnlyData};
}

class Sync : public Service {
 public:
  Sync(const ServiceContext& context, const HttpEndpoint& endpoint, kube::Client client,
       CustomNames names)
      : loop_(context.loop),
        settings_(context.settings),
        state_{.settings = settings_, .names = std::move(names)},
        client_(std::move(client)),
        events_(client_, state_),
        publisher_(context.server, api::Sync::kWatch),
        update_(context.loop, [this] { Update(); }),
        hardware_(context.loop, SocketOf(settings_, "monitor"), api::Monitor::kWatch,
                  [this] { OnHardware(); }),
        holdings_(context.loop, SocketOf(settings_, "plugin"), api::Plugin::kWatch,
                  [this] { OnHoldings(); }),
        device_info_(client_, hardware_.client(), state_, UpdateSoon()),
        node_(client_, hardware_.client(), state_, UpdateSoon()),
        source_context_{context.loop, settings_, state_.names, client_, endpoint},
        pods_(context.loop, PodSources(source_context_), UpdateSoon()),
        annotator_(client_),
        mirror_(client_, settings_, [this] { OnJobMap(); }),
        recoveries_(client_, state_, UpdateSoon()),
        fault_config_(client_, ConfigMapNamed("mindx-dl-fault-config"), UpdateSoon()) {
    if (settings_.allocation.slow_node) {
      slow_node_.emplace(client_, ConfigMapNamed(kSlowNodeConfigMap), UpdateSoon());
    }
    if (settings_.kubernetes.audit_pods) pods_.StartAudits(settings_.node.name, kAuditPeriod);
    if (settings_.duplicates.enabled) {
      findings_.emplace(context.loop, SocketOf(settings_, "duplicates"), api::Duplicates::kWatch,
                        [this] { events_.OnFindings(findings_->latest()); });
    }
    context.server.OnCall(api::Sync::kRefreshPods, [this](const api::Empty&, const auto& reply) {
      pods_.Refresh([this, reply](const absl::Status& status) {
        status.ok() ? reply(Publish()) : reply(status);
      });
    });
    Publish();
  }

  // The node takes pods without the API server, so an outage does not make the suite unready.
  std::string NotReady() const override { return ""; }

  std::string Degraded() const override {
    if (IsCutOff()) return "cannot publish to the API server: " + MessageOf(device_info_.status());
    const std::vector<std::string> lines =
        shadow_ ? shadow_->differences() : std::vector<std::string>();
    if (lines.empty()) return "";
    return fmt::format("differs from upstream: {}", fmt::join(lines, "; "));
  }

  void Collect(Metrics& scrape) const override {
    for (const PodFeed::Choice& choice : PodSources(source_context_)) {
      scrape.Set(kPodSource, {{"source", choice.name}}, choice.name == pods_.source() ? 1 : 0);
    }
    scrape.Set(kPublishing, {}, device_info_.recorded() && !IsCutOff() ? 1 : 0);
    if (shadow_) scrape.Set(kDifferences, {}, static_cast<double>(shadow_->differences().size()));
  }

 private:
  bool IsCutOff() const {
    return !device_info_.status().ok() && !absl::IsAborted(device_info_.status());
  }

  Task UpdateSoon() {
    return [this] { update_.Request(); };
  }

  void OnHardware() {
    const api::Hardware& hardware = hardware_.latest();
    if (!HasChips(hardware)) return;
    // The plugin reports settings that do not fit the hardware.
    absl::StatusOr<std::vector<OfferedDevice>> devices = ListDevices(hardware, settings_);
    if (!devices.ok()) return;
    const bool first = !HasChips(state_.hardware);
    state_.hardware = hardware;
    state_.devices = *std::move(devices);
    if (first) {
      state_.names = state_.names.For(state_.traits().type);
      update_.Request();
    }
    OnStateChanged();
  }

  void OnHoldings() {
    knows_holdings_ = true;
    state_.holdings = holdings_.latest();
    OnStateChanged();
    update_.Request();
  }

  void OnStateChanged() {
    if (!HasChips(state_.hardware)) return;
    if (knows_holdings_) {
      if (!settings_.shadow) {
        device_info_.OnStateChanged();
      } else if (!shadow_) {
        shadow_.emplace(loop_, device_info_.informer(), hardware_.client(), state_);
      }
      events_.OnStateChanged();
    }
    recoveries_.OnStateChanged();
    node_.OnStateChanged();
  }

  void OnJobMap() {
    recoveries_.OnJobMapChanged();
    update_.Request();
  }

  void Update() {
    Publish();
    if (!HasChips(state_.hardware)) return;
    if (!node_.node().is_null()) annotator_.Update(state_, pods_.pods(), NodeIp(node_.node()));
    if (state_.traits().runs_jobs && !pods_.source().empty()) mirror_.Update(pods_.pods());
  }

  api::ClusterState Publish() {
    api::ClusterState snapshot;
    snapshot.set_pods_current(!pods_.source().empty());
    for (const Json& pod : pods_.pods()) {
      if (std::optional<api::Pod> described = DescribePod(state_.names, pod)) {
        described->set_recoverable(
            mirror_.IsRecoverable(described->pod_namespace(), described->job()));
        *snapshot.add_pods() = *std::move(described);
      } else {
        snapshot.add_other_pods(kube::NamespaceOf(pod) + "/" + kube::NameOf(pod));
      }
    }
    std::sort(snapshot.mutable_other_pods()->begin(), snapshot.mutable_other_pods()->end());
    snapshot.set_container_runtime(ContainerRuntime(node_.node()));
    if (device_info_.recorded()) *snapshot.mutable_recorded_isolation() = *device_info_.recorded();
    if (fault_config_.synced()) {
      auto& files = *snapshot.mutable_fault_config()->mutable_files();
      for (const auto& [key, text] : MembersAt(fault_config_.Get(), "data")) {
        files[std::string(key)] = TextAt(text);
      }
    }
    if (slow_node_) AddSlowNodeEnvironment(slow_node_->Get(), snapshot);
    recoveries_.AddReceipts(snapshot);
    publisher_.Publish(snapshot);
    return snapshot;
  }

  Loop& loop_;
  const Settings& settings_;
  NodeState state_;
  bool knows_holdings_ = false;
  kube::Client client_;
  EventWriter events_;
  rpc::Publisher<api::ClusterState> publisher_;
  Coalescer update_;

  rpc::Subscription<api::Hardware> hardware_;
  rpc::Subscription<api::Holdings> holdings_;
  std::optional<rpc::Subscription<api::Findings>> findings_;

  DeviceInfoWriter device_info_;
  std::optional<Shadow> shadow_;
  NodeWriter node_;
  PodSourceContext source_context_;
  PodFeed pods_;
  PodAnnotator annotator_;
  JobMirror mirror_;
  RecoveryWriter recoveries_;
  kube::Informer fault_config_;
  std::optional<kube::Informer> slow_node_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Service>> Start(const ServiceContext& context) {
  const Settings& settings = context.settings;
  const auto observe = [&metrics = context.metrics](std::string_view verb,
                                                    const absl::Status& status, double seconds) {
    const std::string result = absl::AsciiStrToLower(absl::StatusCodeToString(status.code()));
    metrics.Add(kRequests, {{"verb", std::string(verb)}, {"result", result}});
    if (verb != "watch") metrics.Observe(kRequestTime, {{"verb", std::string(verb)}}, seconds);
  };
  ASSIGN_OR_RETURN(CustomNames names,
                   CustomNames::Load(settings.allocation.custom_names_file.local));
  ASSIGN_OR_RETURN(const HttpEndpoint endpoint, FindApiServer(settings));
  ASSIGN_OR_RETURN(kube::Client client,
                   kube::Client::Connect(context.loop, endpoint,
                                         {.dry_run = settings.shadow,
                                          .timeout = settings.kubernetes.request_timeout,
                                          .observe = observe}));
  return std::make_unique<Sync>(context, endpoint, std::move(client), std::move(names));
}

}  // namespace npud::sync
