// Asks kubelet's pod-resources socket which devices its pods have.
#pragma once

#include "common/rpc/client.h"
#include "common/settings/settings.h"
#include "protos/kubelet/pod_resources.rpc.h"

namespace npud::plugin {

inline Path PodResourcesSocket(const Settings& settings) {
  return settings.kubelet.root.local / "pod-resources/kubelet.sock";
}

// KubeEdge has no such socket, and a wrong kubelet.root finds none. The folder says little, because
// the chart creates it. A kubelet that is not running may yet make its sockets.
inline bool LacksPodResources(const Settings& settings) {
  const Path socket = PodResourcesSocket(settings);
  const bool running = Exists(settings.kubelet.device_plugins.local / "kubelet.sock");
  return !Exists(running ? socket : socket.parent_path());
}

class PodResources {
 public:
  using Reply = std::function<void(absl::StatusOr<v1::PodList>)>;

  PodResources(Loop& loop, const Settings& settings)
      : kubelet_(loop, PodResourcesSocket(settings)) {}

  // Before 1.20 there is only v1alpha1, whose messages are the same. v1 is tried each time, because
  // kubelet may be upgraded while npud runs.
  Handle List(Duration timeout, const Reply& reply) {
    const auto call = std::make_shared<Handle>();
    const auto on_answer = [=, this, &next = *call](absl::StatusOr<v1::PodList> list) {
      if (absl::IsUnimplemented(list.status())) {
        next = kubelet_.Call(kOldList, {}, timeout, reply);
      } else {
        reply(std::move(list));
      }
    };
    *call = kubelet_.Call(v1::PodResourcesLister::kList, {}, timeout, on_answer);
    return Handle([call] { call->Cancel(); });
  }

 private:
  static constexpr decltype(v1::PodResourcesLister::kList) kOldList{
      "/v1alpha1.PodResourcesLister/List"};

  rpc::Client kubelet_;
};

}  // namespace npud::plugin
