// The plugin's real decisions in the simulation, with a kubelet that admits pods from whatever list
// it last heard and a scheduler that sometimes picks a chip that is taken.
#pragma once

#include <fmt/format.h>

#include <optional>

#include "e2e/faults/truth.h"
#include "services/plugin/device_plugin/id_map.h"
#include "services/plugin/device_plugin/preference.h"
#include "services/plugin/ledger/reconciler.h"

namespace npud::simulation {

class PluginSide {
 public:
  explicit PluginSide(Truth& truth) : truth_(truth) {}

  // Nothing while it is dead or has not heard from both the monitor and kubelet.
  std::optional<api::Holdings> published() const {
    return serving() ? std::optional(process_->ledger.holdings()) : std::nullopt;
  }

  void Start() {
    if (!process_) process_.emplace(plugin::Ledger(disk_), plugin::Reconciler(truth_.settings));
  }
  void Crash() { process_.reset(); }

  void Save() {
    if (process_) disk_ = process_->ledger.Save();
  }

  // Without `hardware`, the monitor's grace has run out.
  void Hear(const std::optional<api::Hardware>& hardware) {
    if (!process_) return;
    if (hardware) process_->inventory = *plugin::Inventory::Of(*hardware, truth_.settings);
    if (!process_->inventory) return;
    api::Hardware& known = process_->inventory->hardware;
    process_->ledger.SetRestrictions(known, {}, truth_.settings, !hardware);
    for (api::Chip& chip : *known.mutable_chips()) {
      if (truth_.bug != Bug::kEchoesWithoutWithholding || chip.reset_token().empty()) continue;
      chip.clear_reset_token();
      chip.clear_withheld();
    }
  }

  // A kubelet that is restarting lists nothing.
  void Audit(bool kubelet_restarting) {
    if (!process_ || !process_->inventory || (kubelet_restarting && !serving())) return;
    plugin::Listing listing;
    for (const TruePod& pod : truth_.pods) {
      if (kubelet_restarting) break;
      listing.pods.insert(plugin::FullName(pod.spec));
      api::Holding& grant = listing.grants.emplace_back();
      plugin::NameHolder(pod.spec, pod.spec.containers(0), grant);
      grant.set_type(kType);
      grant.mutable_kubelet_ids()->Assign(pod.ids.begin(), pod.ids.end());
    }
    process_->reconciler.Reconcile(listing, truth_.cluster, *process_->inventory,
                                   Instant(Duration(truth_.clocks.uptime)), process_->ledger);
    process_->audited = true;
  }

  void SendList() {
    if (!serving()) return;
    list_ = plugin::ListForKubelet(resource(), process_->inventory->hardware,
                                   process_->ledger.holdings());
  }

  void AdmitPod() {
    if (!serving()) return;
    const int size = std::array{kChips, 4, 4, 2, 1, 1}.at(truth_.Below(truth_.calm ? 2 : 6));
    const plugin::Ids available = UnallocatedIds();
    if (std::ssize(available) < size) return;
    const std::set<int> chosen = Schedule(size);
    TruePod pod{NewPod(size, chosen)};
    process_->ledger.Reclaim(kType, available);
    const plugin::Request request{resource(), *process_->inventory, process_->ledger.holdings()};
    const plugin::Offer offer{available, {}, size};
    const bool scheduled = plugin::FollowsSchedule(resource(), size, truth_.settings);
    pod.ids = scheduled ? plugin::PreferScheduled(request, offer, pod.spec)
                        : plugin::PreferByTopology(request, offer);
    if (truth_.OneIn(4)) pod.ids.assign(available.end() - size, available.end());  // overruled
    absl::StatusOr<api::Holding> holding =
        scheduled ? plugin::GrantAsScheduled(request, pod.ids, {pod.spec, pod.spec.containers(0)})
                  : plugin::GrantAsAsked(request, pod.ids);
    ++(*truth_.tally)[holding.ok() ? "grants" : "refusals"];
    if (!holding.ok()) return;
    holding->set_granted_ms(truth_.clocks.unix_ms);
    if (truth_.bug != Bug::kForgetsGrants) process_->ledger.Add(*holding);
    if (plugin::NeedsSaving(*holding)) Save();

    for (const api::Device& device : holding->devices()) {
      const int id = device.chip();
      Require(truth_.HolderOf(id) == nullptr && pod.chips.insert(id).second, 6,
              "a chip is given twice", id);
      Require(!scheduled || chosen.contains(id), 6, "a pod gets a chip that was not chosen", id);
      Require(!truth_.chips.at(id).resetting || !truth_.Booting(id), 7, "a booting chip is given",
              id);
    }
    std::ranges::sort(pod.ids);
    // The plugin has waited for a scheduled pod to be known.
    if (scheduled) *truth_.cluster.add_pods() = pod.spec;
    truth_.pods.push_back(std::move(pod));
  }

 private:
  static constexpr const char* kType = "Ascend910";

  struct Process {
    Process(plugin::Ledger saved, plugin::Reconciler fresh)
        : ledger(std::move(saved)), reconciler(std::move(fresh)) {}
    plugin::Ledger ledger;
    plugin::Reconciler reconciler;
    std::optional<plugin::Inventory> inventory;
    bool audited = false;
  };

  bool serving() const { return process_ && process_->audited; }
  const plugin::Resource& resource() const { return *process_->inventory->Find(kType); }

  plugin::Ids UnallocatedIds() const {
    plugin::Ids ids;
    for (const v1beta1::Device& device : list_.devices()) {
      const auto has_it = [&](const TruePod& pod) {
        return std::ranges::count(pod.ids, device.id()) > 0;
      };
      if (device.health() == "Healthy" && std::ranges::none_of(truth_.pods, has_it))
        ids.push_back(device.id());
    }
    return ids;
  }

  // An aligned run, so that jobs often have whole reset groups.
  std::set<int> Schedule(int size) {
    int first = 0;
    for (int tries = 0; tries < 3; ++tries) {
      first = truth_.Below(kChips / size) * size;
      if (!truth_.HolderOf(first)) break;
    }
    std::set<int> chips;
    for (int id = first; id < first + size; ++id) chips.insert(id);
    return chips;
  }

  api::Pod NewPod(int size, const std::set<int>& chosen) {
    api::Pod pod;
    pod.set_pod_namespace("ns");
    pod.set_name(fmt::format("pod-{}", ++pods_made_));
    pod.set_uid(pod.name());
    pod.set_job(pod.name());
    pod.set_admitted(true);
    pod.set_recoverable(!truth_.OneIn(5));
    (*pod.mutable_annotations())["hccl/rankIndex"] = "0";
    if (truth_.settings.allocation.volcano) {
      (*pod.mutable_annotations())["huawei.com/Ascend910"] =
          fmt::format("Ascend910-{}", fmt::join(chosen, ",Ascend910-"));
    }
    api::Container& container = *pod.add_containers();
    container.set_name("main");
    (*container.mutable_limits())[kType] = size;
    return pod;
  }

  Truth& truth_;
  std::optional<Process> process_;
  api::SavedLedger disk_;
  v1beta1::DeviceList list_;
  int pods_made_ = 0;
};

}  // namespace npud::simulation
