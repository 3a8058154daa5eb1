// Asks kubelet's pod-resources socket which devices its pods have.
#pragma once

#include "common/async/coroutine.h"
#include "common/rpc/client.h"
#include "common/settings/settings.h"
#include "protos/kubelet/pod_resources.rpc.h"

namespace npud::plugin {

template <typename Request, typename Response>
Async<absl::StatusOr<Response>> Call(rpc::Client& client, rpc::Unary<Request, Response> method,
                                     std::type_identity_t<Request> request, Duration timeout) {
  co_return co_await Await<absl::StatusOr<Response>>(
      [&](const auto& reply) { return client.Call(method, request, timeout, reply); });
}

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

// Before 1.20 there is only v1alpha1, whose messages are the same. v1 is tried each time, because
// kubelet may be upgraded while npud runs.
inline Async<absl::StatusOr<v1::PodList>> ListPods(rpc::Client& kubelet, Duration timeout) {
  auto method = v1::PodResourcesLister::kList;
  absl::StatusOr<v1::PodList> list = co_await Call(kubelet, method, {}, timeout);
  if (!absl::IsUnimplemented(list.status())) co_return list;
  method.path = "/v1alpha1.PodResourcesLister/List";
  co_return co_await Call(kubelet, method, {}, timeout);
}

}  // namespace npud::plugin
