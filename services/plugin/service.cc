#include "services/plugin/service.h"

#include "common/base/log.h"
#include "common/service/state_file.h"
#include "protos/cluster.rpc.h"
#include "protos/findings.rpc.h"
#include "protos/hardware.rpc.h"
#include "protos/holdings.rpc.h"
#include "services/plugin/device_plugin/id_map.h"
#include "services/plugin/kubelet/device_plugin_server.h"
#include "services/plugin/kubelet/pod_resources.h"
#include "services/plugin/provision/injector.h"

namespace npud::plugin {
namespace {

constexpr int kLedgerVersion = 1;

constexpr Gauge kChipState{"npud_chip_state", "1 for the state that the chip is in, else 0."};
constexpr Gauge kChipHolder{"npud_chip_holder_info",
                            "A container that has the chip or a part of it."};

class Plugin final : public Service {
 public:
  Plugin(const ServiceContext& context, CustomNames names)
      : settings_(context.settings),
        file_(context.loop, settings_.state_directory.local / "ledger", kLedgerVersion),
        kubelet_(context.loop, PodResourcesSocket(settings_)),
        holdings_(context.server, api::Plugin::kWatch),
        hardware_(context.loop, SocketOf(settings_, "monitor"), api::Monitor::kWatch,
                  [this] { engine_.OnHardware(hardware_.latest(), hardware_.live()); }),
        engine_(context.loop, settings_, context.metrics, RealPorts(), std::move(names), Load()),
        injector_(context.loop, engine_.node(), [this] { engine_.Republish(); }),
        server_(context.loop, engine_) {
    if (settings_.kubernetes.enabled) {
      cluster_.emplace(context.loop, SocketOf(settings_, "sync"), api::Sync::kWatch,
                       [this] { engine_.OnCluster(cluster_->latest(), cluster_->live()); });
    }
    if (settings_.duplicates.enabled) {
      findings_.emplace(context.loop, SocketOf(settings_, "duplicates"), api::Duplicates::kWatch,
                        [this] { engine_.OnFindings(findings_->latest(), findings_->live()); });
    }
  }

  std::string NotReady() const override {
    const std::string& audit_problem = engine_.auditor().problem();
    if (!engine_.status().ok()) return MessageOf(engine_.status());
    if (!injector_.status().ok()) return MessageOf(injector_.status());
    if (!engine_.knows_chips()) return "waiting for the monitor's chips";
    if (settings_.shadow) return audit_problem;
    if (!injector_.ready())
      return "waiting for the API server to name the container runtime, for CDI";
    if (settings_.allocation.volcano && !audit_problem.empty()) return audit_problem;
    return server_.Problem();
  }

  std::string Degraded() const override {
    return file_.status().ok() ? engine_.auditor().problem() : MessageOf(file_.status());
  }

  void Collect(Metrics& scrape) const override {
    using enum Availability::State;
    const std::optional<Inventory>& inventory = engine_.node().inventory;
    if (!inventory) return;
    const api::Holdings& holdings = engine_.holdings();
    for (const auto& [chip, availability] : AssessChips(inventory->hardware, holdings)) {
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

  void OnSettingsChanged() override { engine_.Republish(); }
  void OnHangUp() override { server_.Restart(); }

 private:
  std::optional<api::SavedLedger> Load() {
    api::SavedLedger saved;
    // Without kubelet's list a lost ledger could never be recovered, so it counts as empty.
    if (file_.Load(saved).ok() || LacksPodResources(settings_)) return saved;
    return std::nullopt;
  }

  Ports RealPorts() {
    const auto monitor = [this](auto method) {
      return [this, method](const auto& request) {
        return Call(hardware_.client(), method, request, 2 * settings_.driver.call_timeout);
      };
    };
    return {
        .list_pods = [this] { return ListPods(kubelet_, 2s); },
        .read_pods = [this] { return Call(cluster_->client(), api::Sync::kRefreshPods, {}, 1s); },
        .create_vnpu = monitor(api::Monitor::kCreateVnpu),
        .destroy_vnpu = monitor(api::Monitor::kDestroyVnpu),
        .save = std::bind_front(&StateFile::Save, &file_),
        .prepare_injection = [this] { injector_.Prepare(); },
        .inject = [this](const api::Holding& holding) { return injector_.SetUp(holding); },
        .publish_devices =
            [this] {
              if (injector_.ready()) server_.Publish();
            },
        .publish_holdings = [this](const api::Holdings& holdings) { holdings_.Publish(holdings); },
    };
  }

  const Settings& settings_;
  StateFile file_;
  rpc::Client kubelet_;
  rpc::Publisher<api::Holdings> holdings_;
  rpc::Subscription<api::Hardware> hardware_;
  std::optional<rpc::Subscription<api::ClusterState>> cluster_;
  std::optional<rpc::Subscription<api::Findings>> findings_;
  Engine engine_;
  Injector injector_;
  DevicePluginServer server_;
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
