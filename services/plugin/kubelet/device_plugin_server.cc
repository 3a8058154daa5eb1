#include "services/plugin/kubelet/device_plugin_server.h"

#include "services/plugin/device_plugin/id_map.h"

namespace npud::plugin {
namespace {

// kubelet asks for one container at a time, but the protocol allows several. `serve(container,
// reply)` must reply in the order of its calls.
template <typename Response>
void ServeEachContainer(const auto& request, const auto& reply, const auto& serve) {
  if (request.containers().empty()) reply(Response());
  const auto response = std::make_shared<Response>();
  for (const auto& container : request.containers()) {
    serve(container, [response, reply, count = request.containers_size()](auto answer) {
      if (!answer.ok()) {
        reply(answer.status());
        return;
      }
      *response->add_containers() = *std::move(answer);
      if (response->containers_size() == count) reply(std::move(*response));
    });
  }
}

}  // namespace

void Front::Publish() {
  const Inventory& inventory = *books_.inventory;
  const size_t known = endpoints_.size();
  for (const auto& [type, resource] : inventory.resources) {
    if (!endpoints_.contains(type)) AddEndpoint(type);
  }
  for (auto& [type, endpoint] : endpoints_) {
    // A resource whose last vNPU is gone stays registered, with no devices.
    v1beta1::DeviceList& list = lists_[type];
    if (const Resource* resource = inventory.Find(type)) {
      list =
          ListForKubelet(*resource, inventory.hardware, books_.ledger.holdings(), std::move(list));
    } else {
      list.Clear();
    }
    for (v1beta1::Device& device : *list.mutable_devices()) {
      device.set_id(books_.names.PublicDevices(device.id()));
    }
    endpoint.Publish(list);
  }
  if (endpoints_.size() == known) return;
  WatchFolder();
  for (auto& [type, endpoint] : endpoints_) endpoint.Check();
}

void Front::AddEndpoint(const std::string& type) {
  const auto on_connected = [this] {
    WatchFolder();
    allocator_.OnKubeletConnected();
    on_connected_();
  };
  const std::string resource = books_.names.PublicResource(ResourceName(type));
  const auto entry =
      endpoints_.try_emplace(type, loop_, books_.settings, type, resource, on_connected).first;
  rpc::Server& server = entry->second.server();
  server.OnCall(v1beta1::DevicePlugin::kGetPreferredAllocation,
                [this, entry](const auto& request, const auto& reply) {
                  ServeEachContainer<v1beta1::PreferenceResponse>(
                      request, reply, [&](const auto& container, auto done) {
                        Prefer(entry->first, container, std::move(done));
                      });
                });
  server.OnCall(
      v1beta1::DevicePlugin::kAllocate, [this, entry](const auto& request, const auto& reply) {
        ServeEachContainer<v1beta1::AllocateResponse>(
            request, reply, [&](const auto& container, auto done) {
              allocator_.Allocate(entry->first, BuiltInIds(container.ids()), std::move(done));
            });
      });
}

void Front::WatchFolder() {
  if (watcher_) return;
  const auto is_socket = [](std::string_view name) { return name.ends_with(".sock"); };
  watcher_.emplace(loop_, books_.settings.kubelet.device_plugins.local,
                   FolderWatcher::Options{is_socket}, [this] {
                     for (auto& [type, endpoint] : endpoints_) endpoint.Check();
                   });
  if (!watcher_->status().ok()) log::Error("{} (kubelet.devicePlugins)", watcher_->status());
}

Ids Front::BuiltInIds(const google::protobuf::RepeatedPtrField<std::string>& ids) const {
  Ids built_in;
  built_in.reserve(ids.size());
  for (const std::string& id : ids) built_in.push_back(books_.names.BuiltInDevices(id));
  return built_in;
}

void Front::Prefer(const std::string& type, const v1beta1::PreferenceRequest::Container& request,
                   std::function<void(absl::StatusOr<v1beta1::DeviceIds>)> reply) {
  Offer offer{BuiltInIds(request.available_ids()), BuiltInIds(request.must_include_ids()),
              request.size()};
  allocator_.Prefer(type, std::move(offer),
                    [this, reply = std::move(reply)](const absl::StatusOr<Ids>& ids) {
                      if (!ids.ok()) {
                        reply(ids.status());
                        return;
                      }
                      v1beta1::DeviceIds answer;
                      for (const std::string& id : *ids)
                        answer.add_ids(books_.names.PublicDevices(id));
                      reply(std::move(answer));
                    });
}

void Front::Restart() {
  for (auto& [type, endpoint] : endpoints_) endpoint.Restart();
}

std::string Front::Problem() const {
  if (endpoints_.empty()) return "there is no device to offer";
  for (const auto& [type, endpoint] : endpoints_) {
    if (std::string problem = endpoint.Problem(); !problem.empty()) return problem;
  }
  return "";
}

}  // namespace npud::plugin
