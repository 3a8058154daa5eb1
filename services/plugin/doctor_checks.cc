#include "common/async/await_answer.h"
#include "common/service/doctor_check.h"
#include "services/plugin/kubelet/pod_resources.h"
#include "services/plugin/service.h"

namespace npud::plugin {
namespace {

Check CheckRegistration(const Settings& settings) {
  const Path socket = settings.kubelet.device_plugins.local / "kubelet.sock";
  if (Exists(socket)) return {"kubelet", "takes registrations on " + socket.string()};
  return {"kubelet", "there is no " + socket.string(),
          "start kubelet, or set kubelet.devicePlugins; that folder does not move with --root-dir"};
}

Check CheckPodResources(const Settings& settings) {
  Loop loop;
  rpc::Client kubelet(loop, PodResourcesSocket(settings));
  TaskGroup flows(loop);
  const auto ask = [&](const auto& reply) {
    flows.Spawn(ListPods(kubelet, 3s), reply);
    return Handle();
  };
  const absl::StatusOr<v1::PodList> list = AwaitAnswer<v1::PodList>(loop, 6s, ask);
  if (list.ok()) return {"kubelet", fmt::format("lists {} pods", list->pods_size())};
  return {"kubelet", MessageOf(list.status()),
          "start kubelet, or set kubelet.root to its --root-dir; KubeEdge has no such socket"};
}

Check CheckManagementNode(const Settings& settings) {
  const Path node = settings.driver.dev.local / "davinci_manager";
  if (Exists(node)) return {"device nodes", node.string() + " is there"};
  return {"device nodes", "there is no " + node.string(),
          "load the driver's kernel modules; `npu-smi info` must work on the host"};
}

}  // namespace

std::vector<Check> RunDoctorChecks(const Settings& settings) {
  return {CheckManagementNode(settings), CheckRegistration(settings), CheckPodResources(settings)};
}

}  // namespace npud::plugin
