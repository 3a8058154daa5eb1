// How a container gets at its devices: by Ascend Docker Runtime's variables, by device nodes and
// mounts, or by CDI. Looks at the host's files, and never calls the driver.
#pragma once

#include "common/async/loop.h"
#include "services/plugin/provision/pod_mounts.h"

namespace npud::plugin {

class Injector {
 public:
  Injector(Loop& loop, const NodeState& node, Task on_ready)
      : loop_(loop), node_(node), on_ready_(std::move(on_ready)), mounts_(node) {}

  // Checks that containers can be given their devices, retrying until they can, and keeps the CDI
  // specification up to date. Call when the devices or the container runtime have changed.
  void Prepare();
  // Whether that has ever succeeded. Nothing is offered to kubelet before.
  bool ready() const { return ready_; }
  // What the operator must put right.
  const absl::Status& status() const { return status_; }

  // The whole answer for one container.
  absl::StatusOr<v1beta1::ContainerSetup> SetUp(const api::Holding& holding);

 private:
  absl::Status AddDriverAccess(v1beta1::ContainerSetup& setup);
  absl::Status WriteCdi();

  Loop& loop_;
  const NodeState& node_;
  Task on_ready_;
  PodMounts mounts_;
  bool ready_ = false;
  absl::Status status_;
  Handle retry_;
  Handle cdi_refresh_;
};

}  // namespace npud::plugin
