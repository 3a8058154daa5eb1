#include "services/plugin/kubelet/device_plugin_server.h"

#include "common/base/log.h"
#include "services/plugin/device_plugin/id_map.h"

namespace npud::plugin {
namespace {

// kubelet asks for one container at a time, but the protocol allows several. Returns the callback
// for each container's answer, which `fill` turns into the next entry of the response.
template <typename Response>
auto Gather(int count, const std::function<void(absl::StatusOr<Response>)>& reply, auto fill) {
  if (count == 0) reply(Response());
  return [=, response = std::make_shared<Response>()](auto answer) {
    if (!answer.ok()) return reply(answer.status());
    fill(*std::move(answer), *response->add_containers());
    if (response->containers_size() == count) reply(std::move(*response));
  };
}

}  // namespace

void DevicePluginServer::Publish() {
  const Inventory& inventory = *node_.inventory;
  const size_t known = sockets_.size();
  for (const auto& [type, resource] : inventory.resources) {
    if (!sockets_.contains(type)) AddSocket(type);
  }
  for (auto& [type, socket] : sockets_) {
    // A resource whose last vNPU is gone stays registered, with no devices.
    v1beta1::DeviceList& list = lists_[type];
    if (const Resource* resource = inventory.Find(type)) {
      list = ListForKubelet(*resource, inventory.hardware, engine_.holdings(), std::move(list));
    } else {
      list.Clear();
    }
    for (v1beta1::Device& device : *list.mutable_devices()) {
      device.set_id(node_.names.PublicDevices(device.id()));
    }
    socket.Publish(list);
  }
  if (sockets_.size() == known) return;
  const Task check = [this] {
    for (auto& [type, socket] : sockets_) socket.Check();
  };
  if (!watcher_) {
    const auto is_socket = [](std::string_view name) { return name.ends_with(".sock"); };
    watcher_.emplace(loop_, node_.settings.kubelet.device_plugins.local,
                     FolderWatcher::Options{is_socket}, check);
    if (!watcher_->status().ok()) log::Error("{} (kubelet.devicePlugins)", watcher_->status());
  }
  check();
}

void DevicePluginServer::AddSocket(const std::string& type) {
  const auto prefer = [this, type](const auto& request, const auto& reply) {
    const auto done = Gather(request.containers_size(), reply, [this](const Ids& ids, auto& entry) {
      for (const std::string& id : ids) entry.add_ids(node_.names.PublicDevices(id));
    });
    for (const auto& each : request.containers()) {
      Offer offer{BuiltInIds(each.available_ids()), BuiltInIds(each.must_include_ids()),
                  each.size()};
      engine_.allocator().Prefer(type, std::move(offer), done);
    }
  };
  const auto allocate = [this, type](const auto& request, const auto& reply) {
    const auto done = Gather(request.containers_size(), reply,
                             [](auto setup, auto& entry) { entry = std::move(setup); });
    for (const auto& each : request.containers()) {
      engine_.allocator().Allocate(type, BuiltInIds(each.ids()), done);
    }
  };
  const std::string resource = node_.names.PublicResource(ResourceName(type));
  const auto connected = [this] { engine_.OnKubeletConnected(); };
  ResourceSocket& socket =
      sockets_.try_emplace(type, loop_, node_.settings, type, resource, connected).first->second;
  socket.server().OnCall(v1beta1::DevicePlugin::kGetPreferredAllocation, prefer);
  socket.server().OnCall(v1beta1::DevicePlugin::kAllocate, allocate);
}

Ids DevicePluginServer::BuiltInIds(
    const google::protobuf::RepeatedPtrField<std::string>& ids) const {
  Ids built_in;
  built_in.reserve(ids.size());
  for (const std::string& id : ids) built_in.push_back(node_.names.BuiltInDevices(id));
  return built_in;
}

void DevicePluginServer::Restart() {
  for (auto& [type, socket] : sockets_) socket.Restart();
}

std::string DevicePluginServer::Problem() const {
  if (sockets_.empty()) return "there is no device to offer";
  for (const auto& [type, socket] : sockets_) {
    if (std::string problem = socket.Problem(); !problem.empty()) return problem;
  }
  return "";
}

}  // namespace npud::plugin
