// The side that faces kubelet: an endpoint for each resource. Custom names are put on and taken off
// here, so that nothing behind it sees them.
#pragma once

#include <map>

#include "common/async/folder_watcher.h"
#include "services/plugin/device_plugin/allocator.h"
#include "services/plugin/kubelet/resource_socket.h"

namespace npud::plugin {

class Front {
 public:
  Front(Loop& loop, const Books& books, Allocator& allocator, Task on_connected)
      : loop_(loop), books_(books), allocator_(allocator), on_connected_(std::move(on_connected)) {}

  // Sends kubelet the lists that have changed, and registers the resources that are new.
  void Publish();
  void Restart();

  // Why kubelet lacks some resource; empty if it has all.
  std::string Problem() const;

 private:
  void AddEndpoint(const std::string& type);
  void WatchFolder();
  Ids BuiltInIds(const google::protobuf::RepeatedPtrField<std::string>& ids) const;
  void Prefer(const std::string& type, const v1beta1::PreferenceRequest::Container& request,
              std::function<void(absl::StatusOr<v1beta1::DeviceIds>)> reply);

  Loop& loop_;
  const Books& books_;
  Allocator& allocator_;
  Task on_connected_;
  std::map<std::string, Endpoint> endpoints_;         // by type
  std::map<std::string, v1beta1::DeviceList> lists_;  // by type
  std::optional<FolderWatcher> watcher_;
};

}  // namespace npud::plugin
