// The plugin's real engine in the simulation, with a kubelet that admits pods from whatever list it
// last heard and a scheduler that sometimes picks a chip that is taken.
#pragma once

#include <fmt/format.h>

#include <optional>

#include "e2e/faults/truth.h"
#include "e2e/fixtures/plugin_rig.h"

namespace npud::simulation {

class PluginSide {
 public:
  explicit PluginSide(Truth& truth) : truth_(truth), rig_(truth.settings) {
    rig_.latency = [this] { return Duration(truth_.Below(truth_.OneIn(10) ? 200 : 5)); };
    rig_.list_pods = [this] { return ListPods(); };
    rig_.read_pods = [this] {
      truth_.SyncPods();
      return Cluster();
    };
  }

  // Nothing while it is dead or has not heard from both the monitor and kubelet.
  std::optional<api::Holdings> published() const {
    std::optional<api::Holdings> holdings = rig_.published;
    if (holdings)
      holdings->mutable_reset_tokens()->Add(hidden_tokens_.begin(), hidden_tokens_.end());
    return holdings;
  }

  void Start() {
    if (rig_.engine) return;
    if (truth_.bug == Bug::kForgetsGrants) rig_.disk.emplace();
    rig_.Start();
    rig_.engine->OnFindings({}, /*live=*/true);
    HearCluster();
  }

  // kubelet rejects the pod that it was admitting.
  void Crash() {
    rig_.Crash();
    truth_.arriving.reset();
    kubelet_restarting_ = false;
  }

  void Run(Duration time) { rig_.clock.Advance(time); }

  // Without `hardware`, the monitor is dead or waits.
  void Hear(const std::optional<api::Hardware>& published) {
    if (!rig_.engine) return;
    api::Hardware hardware = published.value_or(api::Hardware());
    if (truth_.bug == Bug::kEchoesWithoutWithholding) HideResets(hardware);
    rig_.engine->OnHardware(hardware, /*live=*/true);
    Run(0ms);
  }

  void HearCluster() {
    if (rig_.engine) rig_.engine->OnCluster(Cluster(), /*live=*/true);
    Run(0ms);
  }

  // Its next list is empty. That takes longer than news of a pod takes to travel.
  void RestartKubelet() {
    if (!rig_.published || truth_.arriving) return;
    truth_.SyncPods();
    HearCluster();
    kubelet_restarting_ = true;
    rig_.engine->OnKubeletConnected();
  }

  // Begins an admission, which goes on as time passes.
  void AdmitPod() {
    if (!rig_.published || truth_.arriving) return;
    const int size = std::array{kChips, 4, 4, 2, 1, 1}.at(truth_.Below(truth_.calm ? 2 : 6));
    const plugin::Ids available = UnallocatedIds();
    if (std::ssize(available) < size) return;
    kubelet_restarting_ = false;
    chosen_ = Schedule(size);
    truth_.arriving = NewPod(size);
    if (truth_.OneIn(2)) {  // the watch is ahead of kubelet
      *truth_.cluster.add_pods() = *truth_.arriving;
      HearCluster();
    }
    rig_.engine->allocator().Prefer(kType, {available, {}, size}, [=, this](const auto& preferred) {
      const bool overruled = truth_.OneIn(truth_.calm ? 4 : 2);
      Allocate(overruled ? plugin::Ids(available.end() - size, available.end())
                         : preferred.value());
    });
    Run(0ms);
  }

 private:
  static constexpr const char* kType = "Ascend910";

  void Allocate(const plugin::Ids& ids) {
    rig_.engine->allocator().Allocate(kType, ids, [this, ids](const auto& setup) {
      TruePod pod{*std::exchange(truth_.arriving, std::nullopt), ids};
      ++(*truth_.tally)[setup.ok() ? "grants" : "refusals"];
      if (setup.ok()) StartPod(std::move(pod), *setup);
    });
  }

  void StartPod(TruePod pod, const v1beta1::ContainerSetup& setup) {
    const bool scheduled = truth_.settings.allocation.volcano;
    if (scheduled) ++(*truth_.tally)["scheduled grants"];
    for (const auto& device : setup.devices()) {
      const int id = ParseChipName(truth_.family, device.host_path()).value();
      Require(truth_.HolderOf(id) == nullptr && pod.chips.insert(id).second, 6,
              "a chip is given twice", id);
      Require(!scheduled || chosen_.contains(id), 6, "a pod gets a chip that was not chosen", id);
      Require(!truth_.chips.at(id).resetting || !truth_.Booting(id), 7, "a booting chip is given",
              id);
    }
    pod.spec.set_admitted(true);
    truth_.pods.push_back(std::move(pod));
  }

  absl::StatusOr<v1::PodList> ListPods() {
    if (truth_.OneIn(20)) return absl::ResourceExhaustedError("too many calls");
    v1::PodList list;
    if (std::exchange(kubelet_restarting_, false)) return list;
    for (const TruePod& pod : truth_.pods)
      *list.add_pods() = plugin::Listed(pod.spec, kType, pod.ids);
    if (truth_.arriving) *list.add_pods() = plugin::Listed(*truth_.arriving, kType, {});
    return list;
  }

  api::ClusterState Cluster() const {
    api::ClusterState cluster = truth_.cluster;
    for (api::Pod& pod : *cluster.mutable_pods()) {
      // Or the grants that the disk forgets would be recovered from these.
      if (truth_.bug == Bug::kForgetsGrants && pod.admitted()) pod.clear_annotations();
    }
    return cluster;
  }

  // The engine never hears of the resets, and their tokens are echoed behind its back.
  void HideResets(api::Hardware& hardware) {
    hidden_tokens_.clear();
    for (api::Chip& chip : *hardware.mutable_chips()) {
      if (chip.reset_token().empty()) continue;
      hidden_tokens_.insert(chip.reset_token());
      chip.clear_reset_token();
      chip.clear_withheld();
    }
  }

  plugin::Ids UnallocatedIds() const {
    plugin::Ids ids;
    for (const v1beta1::Device& device : rig_.devices.devices()) {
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
    for (int tries = truth_.OneIn(3) ? 1 : 3; tries > 0; --tries) {
      first = truth_.Below(kChips / size) * size;
      if (!truth_.HolderOf(first)) break;
    }
    std::set<int> chips;
    for (int id = first; id < first + size; ++id) chips.insert(id);
    return chips;
  }

  api::Pod NewPod(int size) {
    api::Pod pod;
    pod.set_pod_namespace("ns");
    pod.set_name(fmt::format("pod-{}", ++pods_made_));
    pod.set_uid(pod.name());
    pod.set_job(pod.name());
    pod.set_recoverable(!truth_.OneIn(5));
    (*pod.mutable_annotations())["hccl/rankIndex"] = "0";
    if (truth_.settings.allocation.volcano) {
      (*pod.mutable_annotations())["huawei.com/Ascend910"] =
          fmt::format("Ascend910-{}", fmt::join(chosen_, ",Ascend910-"));
    }
    api::Container& container = *pod.add_containers();
    container.set_name("main");
    (*container.mutable_limits())[kType] = size;
    return pod;
  }

  Truth& truth_;
  // What the scheduler chose for the arriving pod.
  std::set<int> chosen_;
  std::set<std::string> hidden_tokens_;
  bool kubelet_restarting_ = false;
  int pods_made_ = 0;
  plugin::PluginRig rig_;
};

}  // namespace npud::simulation
