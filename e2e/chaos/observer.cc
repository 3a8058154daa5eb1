#include "e2e/chaos/observer.h"

#include <fmt/format.h>

#include "common/async/await_answer.h"
#include "common/base/text.h"
#include "e2e/chaos/node_process.h"
#include "e2e/harness/kubelet.h"
#include "e2e/harness/wait.h"
#include "protos/kubelet/allocatable.pb.h"
#include "protos/kubelet/pod_resources.rpc.h"

namespace npud::chaos {
namespace {

using e2e::TestLoop;

constexpr Duration kLookPeriod = 100ms;
constexpr Duration kKubeletTimeout = 1s;
constexpr rpc::Unary<v1::ListRequest, v1::Allocatable> kGetAllocatable{
    "/v1.PodResourcesLister/GetAllocatableResources"};

void AddNumbered(std::string_view prefix, const auto& names, Chips& chips) {
  for (const std::string& name : names) {
    if (!name.starts_with(prefix)) continue;
    if (const auto chip = ParseInteger<int>(name.substr(prefix.size()))) chips.insert(*chip);
  }
}

ChipsByPod Mounted(const e2e::Cluster& cluster) {
  const std::string marker = std::string(kPodVariable) + "=";
  ChipsByPod mounted;
  for (const NodeProcess& process : NodeProcess::All(cluster)) {
    if (process.Read("comm") != "sh\n") continue;
    for (const std::string& variable : SplitList(process.Read("environ"), '\0')) {
      if (!variable.starts_with(marker)) continue;
      const e2e::Words nodes = NamesIn(process.folder() / "root/dev");
      if (!nodes.empty()) AddNumbered("davinci", nodes, mounted[variable.substr(marker.size())]);
    }
  }
  return mounted;
}

DeviceInfo DeviceInfoIn(const Json& config_map) {
  const Json config = ParseJson(TextAt(config_map, "data", "DeviceInfoCfg")).value_or(Json());
  const auto list = [&](const std::string& suffix) {
    return ChipsNamed(TextAt(config, "DeviceInfo", "DeviceList", e2e::kAscend910 + suffix));
  };
  return {list(""), list("-Unhealthy"), list("-Recovering"),
          ChipsNamed(TextAt(config_map, "data", "ManuallySeparateNPU")),
          IntAt(config, "DeviceInfo", "UpdateTime").value_or(0)};
}

KubeletLists ListsIn(const v1::Allocatable& allocatable, const v1::PodList& pods) {
  KubeletLists lists;
  for (const auto& devices : allocatable.devices())
    AddNumbered("Ascend910-", devices.ids(), lists.offered);
  for (const v1::ListedPod& pod : pods.pods()) {
    for (const v1::ListedContainer& container : pod.containers()) {
      for (const auto& devices : container.devices())
        AddNumbered("Ascend910-", devices.ids(), lists.ids[pod.name()]);
    }
  }
  return lists;
}

HttpEndpoint NpudEndpoint(const e2e::Cluster& cluster) {
  const Json pod = cluster.Get("/api/v1/namespaces/kube-system/pods/" + cluster.NpudPod());
  return {.host = TextAt(pod, "status", "podIP"), .port = 11251};
}

}  // namespace

std::string NamesOf(const Chips& chips) {
  return chips.empty() ? "" : fmt::format("Ascend910-{}", fmt::join(chips, ",Ascend910-"));
}

Chips ChipsNamed(std::string_view names) {
  Chips chips;
  AddNumbered("Ascend910-", SplitList(names), chips);
  return chips;
}

Observer::Observer(const e2e::Cluster& cluster, const sim::Simulator& driver,
                   std::function<void(const Observation&)> on_observation)
    : cluster_(cluster),
      driver_(driver),
      on_observation_(std::move(on_observation)),
      network_(cluster),
      npud_(HttpClient::Create(TestLoop(), NpudEndpoint(cluster)).value()),
      api_(kube::Client::Connect(TestLoop(), kube::FromKubeconfig(cluster.kubeconfig()).value(), {})
               .value()),
      pods_(api_, {.selector = {kube::kPod, "default"}}, [] {}),
      device_info_(api_,
                   {.selector = {kube::kConfigMap, "kube-system",
                                 fmt::format("mindx-dl-deviceinfo-{}", e2e::kNodeName)}},
                   [this] { Look(); }),
      kubelet_(TestLoop(), cluster.root() / "var/lib/kubelet/pod-resources/kubelet.sock"),
      looking_(TestLoop().Every(kLookPeriod, [this] { Look(); })) {
  AskKubelet();
}

void Observer::AskKubelet() {
  const auto finish = [this](std::optional<KubeletLists> lists) {
    observation_.kubelet = std::move(lists);
    asking_ = TestLoop().After(kLookPeriod, [this] { AskKubelet(); });
  };
  asking_ = kubelet_.Call(kGetAllocatable, {}, kKubeletTimeout,
                          [=, this](const absl::StatusOr<v1::Allocatable>& devices) {
                            asking_ =
                                kubelet_.Call(v1::PodResourcesLister::kList, {}, kKubeletTimeout,
                                              [=](const absl::StatusOr<v1::PodList>& pods) {
                                                finish(devices.ok() && pods.ok()
                                                           ? std::optional(ListsIn(*devices, *pods))
                                                           : std::nullopt);
                                              });
                          });
}

void Observer::Look() {
  if (device_info_.Get().is_null()) return;
  observation_.info = DeviceInfoIn(device_info_.Get());
  observation_.pods.clear();
  for (const Json& pod : pods_.All()) {
    observation_.pods[kube::NameOf(pod)] = {
        TextAt(pod, "status", "phase"), TextAt(pod, "status", "message"),
        ChipsNamed(TextAt(pod, "metadata", "annotations", "huawei.com/AscendReal")),
        std::ranges::any_of(ItemsAt(pod, "status", "containerStatuses"),
                            [](const Json& status) { return IntAt(status, "restartCount") > 0; })};
  }
  observation_.mounted = Mounted(cluster_);
  // Last, or a chip that a reset has just cured could be seen both in use and faulty.
  for (const int id : driver_.chips()) {
    const sim::Chip chip = driver_.Inspect(id);
    observation_.resets[id] = chip.resets;
    observation_.faults[id].clear();
    for (const sim::Fault& fault : chip.faults) observation_.faults[id].insert(fault.code);
  }
  on_observation_(observation_);
}

void Observer::Reconnect() {
  pods_.RelistConsistently();
  device_info_.RelistConsistently();
}

std::string Observer::Complaint() {
  const auto answer = AwaitAnswer<HttpResponse>(TestLoop(), e2e::kPatience, [&](const auto& reply) {
    return npud_.Send({.target = "/metrics"}, reply);
  });
  if (!answer.ok()) return "npud does not answer: " + MessageOf(answer.status());
  for (const std::string& line : SplitList(answer->body, '\n')) {
    if ((line.starts_with("npud_service_ready") && line.ends_with(" 0")) ||
        (line.starts_with("npud_service_degraded") && line.ends_with(" 1"))) {
      return line;
    }
  }
  return "";
}

}  // namespace npud::chaos
