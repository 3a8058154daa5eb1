#include "common/checkup.h"
#include "common/rpc/client.h"
#include "protos/kubelet/pod_resources.rpc.h"
#include "services/plugin/auditor.h"
#include "services/plugin/service.h"

namespace npud::plugin {
namespace {

Check ExamineRegistration(const Settings& settings) {
  const Path socket = settings.kubelet.device_plugins.local / "kubelet.sock";
  if (Exists(socket)) return {"kubelet", "takes registrations on " + socket.string()};
  return {"kubelet", "there is no " + socket.string(),
          "start kubelet, or set kubelet.devicePlugins; that folder does not move with --root-dir"};
}

Check ExaminePodResources(const Settings& settings) {
  Loop loop;
  rpc::Client kubelet(loop, PodResourcesSocket(settings));
  const auto list = kubelet.CallAndWait(v1::PodResourcesLister::kList, {}, 3s);
  if (list.ok()) return {"kubelet", fmt::format("lists {} pods", list->pods_size())};
  return {"kubelet", MessageOf(list.status()),
          "start kubelet, or set kubelet.root to its --root-dir"};
}

Check ExamineManagementNode(const Settings& settings) {
  const Path node = settings.driver.dev.local / "davinci_manager";
  if (Exists(node)) return {"device nodes", node.string() + " is there"};
  return {"device nodes", "there is no " + node.string(),
          "load the driver's kernel modules; `npu-smi info` must work on the host"};
}

}  // namespace

std::vector<Check> Examine(const Settings& settings) {
  return {ExamineManagementNode(settings), ExamineRegistration(settings),
          ExaminePodResources(settings)};
}

}  // namespace npud::plugin
