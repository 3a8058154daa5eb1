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

#include <span>

#include "protos/kubelet/device_plugin.pb.h"
#include "services/plugin/pod_files.h"

namespace npud::plugin {

// How a runtime orders two mounts whose paths are equally long, such as /.npud/x and
// /etc/hccn.conf.
enum class Ties {
  // As kubelet gives them, with ours first; or it takes only absolute paths.
  kLeave,
  // Perhaps with ours last. Ours are then written without their first slash, which makes them
  // shorter.
  kAvoid,
};

// `runtime` is as the Node reports it, such as "containerd://1.7.24", or empty.
Ties TiesIn(std::string_view runtime);

// Read-only. Mounts the files directly if the links cannot be made.
void AddMounts(std::span<const PodFile> files, Ties ties, const Settings& settings,
               v1beta1::ContainerSetup& setup);

}  // namespace npud::plugin
