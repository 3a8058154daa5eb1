#include "e2e/harness/kubelet.h"

#include "common/base/text.h"
#include "e2e/harness/wait.h"
#include "protos/kubelet/device_plugin.rpc.h"
#include "protos/kubelet/pod_resources.rpc.h"

namespace npud::e2e {
namespace {

void Require(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(MessageOf(status));
}

}  // namespace

StandInKubelet::StandInKubelet(const Path& root)
    : folder_(root / "var/lib/kubelet"), registration_(TestLoop()), pod_resources_(TestLoop()) {
  registration_.OnCall(v1beta1::Registration::kRegister,
                       [this](const auto& request, const auto& reply) {
                         Connect(request);
                         reply(v1beta1::Empty());
                       });
  pod_resources_.OnCall(v1::PodResourcesLister::kList, [this](const auto&, const auto& reply) {
    ++lists_;
    if (throttled_ > 0) {
      --throttled_;
      reply(absl::ResourceExhaustedError("rejected by rate limit"));
      return;
    }
    v1::PodList list;
    for (const auto& [name, pod] : pods_) *list.add_pods() = pod;
    reply(std::move(list));
  });
  Start();
}

void StandInKubelet::Stop() {
  registration_.Close();
  pod_resources_.Close();
  plugins_.clear();
}

void StandInKubelet::Start() {
  Require(MakeDirectories(folder_ / "device-plugins"));
  Require(MakeDirectories(folder_ / "pod-resources"));
  for (const auto& entry : std::filesystem::directory_iterator(folder_ / "device-plugins")) {
    Require(RemoveAll(entry.path()));
  }
  Require(pod_resources_.Listen(folder_ / "pod-resources/kubelet.sock"));
  Require(registration_.Listen(folder_ / "device-plugins/kubelet.sock"));
}

void StandInKubelet::DropStreams() { plugins_.clear(); }

void StandInKubelet::Connect(const v1beta1::RegisterRequest& request) {
  ++registrations_;
  Plugin& plugin = plugins_[request.resource_name()];
  plugin.client =
      std::make_unique<rpc::Client>(TestLoop(), folder_ / "device-plugins" / request.endpoint());
  plugin.stream = plugin.client->Read(
      v1beta1::DevicePlugin::kListAndWatch, {},
      [this, &plugin](v1beta1::DeviceList list) {
        plugin.devices = history_.emplace_back(std::move(list));
      },
      [&plugin](const absl::Status&) { plugin.devices.Clear(); });
}

const v1beta1::DeviceList& StandInKubelet::Devices(const std::string& resource) const {
  const auto plugin = plugins_.find(resource);
  return plugin == plugins_.end() ? v1beta1::DeviceList::default_instance()
                                  : plugin->second.devices;
}

StandInKubelet::Ids StandInKubelet::With(std::string_view health,
                                         const std::string& resource) const {
  Ids ids;
  for (const v1beta1::Device& device : Devices(resource).devices()) {
    if (device.health() == health) ids.push_back(device.id());
  }
  return ids;
}

absl::Status StandInKubelet::AskOptions() {
  return plugins_.at(kAscend910)
      .client
      ->CallAndWait(v1beta1::DevicePlugin::kGetDevicePluginOptions, v1beta1::Empty(), kPatience)
      .status();
}

absl::StatusOr<StandInKubelet::Ids> StandInKubelet::Prefer(const Ids& available, int size,
                                                           const Ids& required,
                                                           const std::string& resource) {
  v1beta1::PreferenceRequest request;
  auto& container = *request.add_containers();
  container.mutable_available_ids()->Assign(available.begin(), available.end());
  container.mutable_must_include_ids()->Assign(required.begin(), required.end());
  container.set_size(size);
  ASSIGN_OR_RETURN(const auto answer,
                   plugins_.at(resource).client->CallAndWait(
                       v1beta1::DevicePlugin::kGetPreferredAllocation, request, kPatience));
  return Ids(answer.containers(0).ids().begin(), answer.containers(0).ids().end());
}

absl::StatusOr<v1beta1::ContainerSetup> StandInKubelet::Allocate(const Ids& ids,
                                                                 const std::string& resource) {
  v1beta1::AllocateRequest request;
  request.add_containers()->mutable_ids()->Assign(ids.begin(), ids.end());
  ASSIGN_OR_RETURN(auto answer, plugins_.at(resource).client->CallAndWait(
                                    v1beta1::DevicePlugin::kAllocate, request, kPatience));
  return std::move(*answer.mutable_containers(0));
}

void StandInKubelet::List(const std::string& pod) {
  v1::ListedPod& listed = pods_[pod] = {};
  listed.set_name(pod);
  listed.set_pod_namespace("default");
  listed.add_containers()->set_name("main");
}

StandInKubelet::Ids StandInKubelet::Unallocated(const std::string& resource) const {
  std::set<std::string> allocated;
  for (const auto& [name, pod] : pods_) {
    for (const auto& devices : pod.containers(0).devices())
      allocated.insert(devices.ids().begin(), devices.ids().end());
  }
  Ids ids = Healthy(resource);
  std::erase_if(ids, [&](const std::string& id) { return allocated.contains(id); });
  return ids;
}

void StandInKubelet::Record(const std::string& pod, const Ids& ids, const std::string& resource) {
  auto& devices = *pods_.at(pod).mutable_containers(0)->add_devices();
  devices.set_resource_name(resource);
  devices.mutable_ids()->Assign(ids.begin(), ids.end());
}

absl::StatusOr<v1beta1::ContainerSetup> StandInKubelet::Admit(const std::string& pod, int size,
                                                              const std::string& resource,
                                                              Ids ids) {
  List(pod);
  const Ids available = Unallocated(resource);
  absl::StatusOr<Ids> preferred = absl::ResourceExhaustedError("too few devices");
  if (std::cmp_less_equal(size, available.size()))
    preferred = Prefer(available, size, {}, resource);
  if (preferred.ok() && ids.empty()) ids = *preferred;
  auto setup = preferred.ok() ? Allocate(ids, resource) : preferred.status();
  if (setup.ok()) {
    Record(pod, ids, resource);
  } else {
    Remove(pod);
  }
  return setup;
}

std::vector<std::string> ChipNodes(const v1beta1::ContainerSetup& setup) {
  constexpr std::string_view kStem = "/dev/davinci";
  std::vector<std::string> names;
  for (const auto& node : setup.devices()) {
    const std::string& path = node.container_path();
    if (path.starts_with(kStem) && ParseInteger<int>(path.substr(kStem.size())))
      names.push_back(Path(path).filename());
  }
  return names;
}

}  // namespace npud::e2e
