// Mounts the host's files in a container so that the pod's own mounts win, without knowing the pod.
//
// Every runtime mounts short paths first, so a ConfigMap on /usr/local/bin would come before
// /usr/local/bin/npu-smi and leave no room for it. Each mount therefore goes through a symlink in
// one folder under the state directory, which is itself mounted on /.npud:
//
//   /var/lib/npud/mounts/usr+local+dcmi  on  /.npud/usr+local+dcmi,  a link to /usr/local/dcmi
//
// The short path is mounted first, lands where the link leads, and is covered by the pod's volumes.
//
// The link guards the host too. A runtime creates a folder in place of a missing source, which for
// /etc/ascend_install.info would wreck the driver's next installation. At a link that leads nowhere
// it fails, and kubelet tries again.
#pragma once

#include "protos/kubelet/device_plugin.pb.h"
#include "services/plugin/inventory/node_state.h"
#include "services/plugin/provision/pod_files.h"

namespace npud::plugin {

class PodMounts {
 public:
  explicit PodMounts(const NodeState& node) : node_(node) {}

  // Adds mounts of what the host has just now, read-only. Fails if it has no driver libraries.
  absl::Status AddTo(v1beta1::ContainerSetup& setup);

 private:
  const NodeState& node_;

  // Searching the host takes longer than all the rest of Allocate, so the result is kept.
  v1beta1::ContainerSetup last_;
  std::optional<std::pair<api::Family, std::string>> last_for_;
  Stamps stamps_;
};

}  // namespace npud::plugin
