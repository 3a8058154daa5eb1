// One resource's socket in kubelet's folder, kept served and registered whatever kubelet does.
#pragma once

#include "common/async/coroutine.h"
#include "common/rpc/snapshots.h"
#include "common/settings/settings.h"
#include "protos/kubelet/device_plugin.rpc.h"

namespace npud::plugin {

class ResourceSocket {
 public:
  // `on_connected` runs whenever kubelet opens its stream.
  ResourceSocket(Loop& loop, const Settings& settings, const std::string& type,
                 std::string resource_name, Task on_connected);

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
  using FileId = std::optional<std::tuple<ino_t, time_t, long>>;
  static FileId IdOf(const Path& path);

  bool Listening() const { return own_socket_ && own_socket_ == IdOf(socket_); }
  bool Registered() const {
    return Listening() && registered_with_ && registered_with_ == IdOf(kubelet_.socket());
  }
  Async<> RegisterWithRetries(absl::Status last_try);
  Async<absl::Status> Register();
  void OnStreamsChanged();

  Loop& loop_;
  const Path socket_;
  const std::string resource_name_;
  const Task on_connected_;
  rpc::Server server_;
  rpc::Publisher<v1beta1::DeviceList> devices_;
  rpc::Client kubelet_;

  FileId own_socket_;
  // The kubelet that has, or is being sent, our registration.
  FileId registered_with_;
  FileId last_kubelet_;
  Instant connected_at_;
  std::string problem_ = "not registered yet";
  Backoff backoff_{2ms, 1s};
  Handle registering_;
};

}  // namespace npud::plugin
