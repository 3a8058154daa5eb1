// One resource's socket in kubelet's folder, kept served and registered whatever kubelet does.
#pragma once

#include "common/rpc/snapshots.h"
#include "common/settings/settings.h"
#include "protos/kubelet/device_plugin.rpc.h"

namespace npud::plugin {

class Endpoint {
 public:
  // `on_connected` runs whenever kubelet opens its stream.
  Endpoint(Loop& loop, const Settings& settings, const std::string& type, std::string resource_name,
           Task on_connected);

  // For the allocation methods. Add them, and publish, before the first Check.
  rpc::Server& server() { return server_; }
  void Publish(const v1beta1::DeviceList& list) { devices_.Publish(list); }

  // Repairs whatever is amiss with socket and registration. Call it when the folder changes.
  void Check();
  // Makes a new socket and registers again.
  void Restart();

  // Why kubelet has no stream; empty if it has.
  std::string Problem() const;

 private:
  // Tells a file from a later one of the same name.
  using FileId = std::tuple<ino_t, time_t, long>;
  static std::optional<FileId> IdOf(const Path& path);

  void Register();
  void RetryLater(const absl::Status& problem);
  void OnStreamsChanged();

  Loop& loop_;
  const Path socket_;
  const Path kubelet_socket_;
  const std::string resource_name_;
  const Task on_connected_;
  rpc::Server server_;
  rpc::Publisher<v1beta1::DeviceList> devices_;
  rpc::Client kubelet_;

  std::optional<FileId> own_socket_id_;
  // The kubelet that has, or is being sent, our registration.
  std::optional<FileId> registered_with_;
  std::optional<FileId> last_kubelet_;
  Instant connected_at_;
  std::string problem_ = "not registered yet";
  Backoff backoff_{2ms, 1s};
  Handle call_;
  Handle retry_;
};

}  // namespace npud::plugin
