#include "services/plugin/service.h"

#include "common/npu/family.h"
#include "protos/cluster.rpc.h"
#include "protos/findings.rpc.h"
#include "protos/hardware.rpc.h"
#include "protos/holdings.rpc.h"
#include "services/plugin/provision/cdi.h"
#include "services/plugin/kubelet/device_plugin_server.h"
#include "services/plugin/device_plugin/id_map.h"
#include "services/plugin/provision/injector.h"

namespace npud::plugin {
namespace {

constexpr Gauge kChipState{"npud_chip_state", "1 for the state that the chip is in, else 0."};
constexpr Gauge kChipHolder{"npud_chip_holder_info",
                            "A container that has the chip or a part of it."};

class Plugin final : public Service {
 public:
  Plugin(const ServiceContext& context, CustomNames names)
      : loop_(context.loop),
        settings_(context.settings),
        all_names_(std::move(names)),
        books_(loop_, settings_, [this] { Publish(); }),
        holdings_(context.server, api::Plugin::kWatch),
        hardware_(loop_, SocketOf(settings_, "monitor"), api::Monitor::kWatch,
                  [this] { OnHardware(); }),
        cluster_(SubscribeIf(settings_.kubernetes.enabled, "sync", api::Sync::kWatch,
                             [this] { OnCluster(); })),
        findings_(SubscribeIf(settings_.duplicates.enabled, "duplicates", api::Duplicates::kWatch,
                              [this] { books_.ChangedUrgently(); })),
        auditor_(loop_, books_),
        allocator_(loop_, context.metrics, books_, auditor_, hardware_.client(),
                   cluster_ ? &cluster_->client() : nullptr),
        front_(loop_, books_, allocator_, [this] { auditor_.Request(); }) {}

  std::string NotReady() const override {
    if (!obstacle_.ok()) return MessageOf(obstacle_);
    if (!books_.inventory || monitor_gone_) return "waiting for the monitor's chips";
    if (settings_.shadow) return auditor_.problem();
    if (!injectable_) return "waiting for the API server to name the container runtime, for CDI";
    if (settings_.allocation.volcano && !auditor_.problem().empty()) return auditor_.problem();
    return front_.Problem();
  }

  std::string Degraded() const override {
    return books_.save_status().ok() ? auditor_.problem() : MessageOf(books_.save_status());
  }

  void Collect(Metrics& scrape) const override {
    using enum Availability::State;
    if (!books_.inventory) return;
    const api::Holdings& holdings = books_.ledger.holdings();
    for (const auto& [chip, availability] : AssessChips(books_.inventory->hardware, holdings)) {
      for (const auto state : {kFree, kHeld, kWithheld, kFaulty}) {
        scrape.Set(kChipState, {{"chip", std::to_string(chip)}, {"state", StateName(state)}},
                   availability.state == state ? 1 : 0);
      }
    }
    for (const api::Holding& holding : holdings.holdings()) {
      for (const api::Device& device : holding.devices()) {
        scrape.Set(kChipHolder,
                   {{"chip", std::to_string(device.chip())},
                    {"holder_namespace", holding.pod_namespace()},
                    {"holder_pod", holding.pod_name()},
                    {"holder_container", holding.container()}},
                   1);
      }
    }
  }

  void OnSettingsChanged() override { books_.ChangedUrgently(); }
  void OnHangUp() override { front_.Restart(); }

 private:
  template <typename Snapshot>
  std::unique_ptr<rpc::Subscription<Snapshot>> SubscribeIf(bool runs, const char* service,
                                                           rpc::Stream<api::Empty, Snapshot> method,
                                                           const Task& on_change) {
    if (!runs) return nullptr;
    return std::make_unique<rpc::Subscription<Snapshot>>(loop_, SocketOf(settings_, service),
                                                         method, on_change);
  }

  void OnHardware() {
    const api::Hardware& hardware = hardware_.latest();
    if (!hardware_.live() || !hardware.waiting_for().empty() || hardware.chips().empty()) {
      // A grace, so that a restart of the monitor rejects no pod.
      if (!std::exchange(monitor_silent_, true)) {
        grace_ = loop_.After(settings_.allocation.monitor_grace, [this] { OnMonitorGone(); });
      }
      return;
    }
    monitor_silent_ = monitor_gone_ = false;
    grace_.Cancel();
    if (books_.inventory && obstacle_.ok() && books_.inventory->UpdateHealth(hardware)) {
      books_.ChangedUrgently();
      return;
    }

    absl::StatusOr<Inventory> inventory = Inventory::Of(hardware, settings_);
    if (!inventory.ok()) {
      SetObstacle(inventory.status());
      OnMonitorGone();
      return;
    }
    const bool first = !books_.inventory;
    const bool same_devices = !first && obstacle_.ok() && books_.inventory->SameDevices(*inventory);
    books_.inventory = *std::move(inventory);
    if (first) {
      books_.names = all_names_.For(TraitsOf(hardware).type);
      auditor_.Audit(nullptr);
    }
    if (!same_devices) {
      if (!first) auditor_.Request();
      PrepareInjection();
    }
    books_.ChangedUrgently();
  }

  void OnMonitorGone() {
    if (!books_.inventory || std::exchange(monitor_gone_, true)) return;
    log::Error("the monitor's chips are unknown; free chips are withheld");
    books_.ChangedUrgently();
  }

  void OnCluster() {
    const std::string runtime = books_.cluster.container_runtime();
    const std::string before = SerializeInOrder(books_.cluster);
    books_.SetCluster(cluster_->latest(), cluster_->live());
    if (!books_.inventory || before == SerializeInOrder(books_.cluster)) return;
    if (runtime != books_.cluster.container_runtime()) PrepareInjection();
    auditor_.Request();
    allocator_.OnPodsChanged();
  }

  // Nothing is registered until containers can really be given their devices.
  void PrepareInjection() {
    if (settings_.shadow) return;
    const Inventory& inventory = *books_.inventory;
    const Injection injection = InjectionFor(inventory.hardware, settings_);
    absl::Status status;
    if (injection == Injection::kDevices) {
      v1beta1::ContainerSetup trial;
      status = AddDriverAccess(inventory.hardware, settings_, books_.mounts, trial);
    } else if (injection == Injection::kCdi) {
      if (settings_.kubernetes.enabled && books_.cluster.container_runtime().empty()) return;
      status = CheckRuntimeSupportsCdi(books_.cluster.container_runtime());
      if (status.ok()) status = WriteCdiSpecification(inventory, settings_, books_.mounts);
      if (status.ok()) KeepCdiSpecification();
    }
    injectable_ |= status.ok();
    SetObstacle(status);
    if (!status.ok())
      retry_ = loop_.After(settings_.driver.poll_period, [this] { PrepareInjection(); });
    books_.Changed();
  }

  // A container that restarts reads it again, with no Allocate. While the driver is away the last
  // one stays, and the runtime refuses to start the container.
  void KeepCdiSpecification() {
    cdi_refresh_ = loop_.Every(settings_.driver.poll_period, [this] {
      WriteCdiSpecification(*books_.inventory, settings_, books_.mounts).IgnoreError();
    });
  }

  void SetObstacle(const absl::Status& status) {
    if (!status.ok() && status != obstacle_) log::Error("{}", status);
    obstacle_ = status;
  }

  void Restrict() {
    api::Findings findings;
    if (findings_) {
      findings = findings_->latest();
      if (!findings_->live()) findings.set_incomplete(true);
    }
    if (!auditor_.answered()) findings.set_incomplete(true);
    books_.ledger.SetRestrictions(books_.inventory->hardware, findings, settings_, monitor_gone_);
  }

  void Publish() {
    if (!books_.inventory || !auditor_.tried()) return;
    Restrict();
    if (injectable_) front_.Publish();
    if (!books_.ledger_lost) holdings_.Publish(books_.ledger.holdings());
    if (!settings_.shadow) allocator_.Tidy();
  }

  Loop& loop_;
  const Settings& settings_;
  const CustomNames all_names_;
  Books books_;
  rpc::Publisher<api::Holdings> holdings_;
  rpc::Subscription<api::Hardware> hardware_;
  std::unique_ptr<rpc::Subscription<api::ClusterState>> cluster_;
  std::unique_ptr<rpc::Subscription<api::Findings>> findings_;
  Auditor auditor_;
  Allocator allocator_;
  Front front_;

  bool monitor_silent_ = false;
  bool monitor_gone_ = false;
  bool injectable_ = false;
  // What the operator must put right.
  absl::Status obstacle_;
  Handle grace_;
  Handle retry_;
  Handle cdi_refresh_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Service>> Start(const ServiceContext& context) {
  const Settings& settings = context.settings;
  ASSIGN_OR_RETURN(CustomNames names,
                   CustomNames::Load(settings.allocation.custom_names_file.local));
  if (LacksPodResources(settings)) {
    log::Error(
        "there is no socket in {}; set kubelet.root to kubelet's --root-dir, unless this is "
        "KubeEdge",
        PodResourcesSocket(settings).parent_path().string());
  }
  return std::make_unique<Plugin>(context, std::move(names));
}

}  // namespace npud::plugin
