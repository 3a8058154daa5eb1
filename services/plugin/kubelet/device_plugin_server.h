// Serves kubelet's device-plugin API, on one socket for each resource. Custom names are put on and
// taken off here, so that nothing behind it sees them.
#pragma once

#include "common/async/folder_watcher.h"
#include "services/plugin/engine/engine.h"
#include "services/plugin/kubelet/resource_socket.h"

namespace npud::plugin {

class DevicePluginServer {
 public:
  DevicePluginServer(Loop& loop, Engine& engine) : loop_(loop), engine_(engine) {}

  // Sends kubelet the lists that have changed, and registers the resources that are new.
  void Publish();
  void Restart();

  // Why kubelet lacks some resource; empty if it has all.
  std::string Problem() const;

 private:
  void AddSocket(const std::string& type);
  Ids BuiltInIds(const google::protobuf::RepeatedPtrField<std::string>& ids) const;

  Loop& loop_;
  Engine& engine_;
  const NodeState& node_ = engine_.node();
  std::map<std::string, ResourceSocket> sockets_;     // by type
  std::map<std::string, v1beta1::DeviceList> lists_;  // by type
  std::optional<FolderWatcher> watcher_;
};

}  // namespace npud::plugin
