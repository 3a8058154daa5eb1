// Watches this node's Node object, and patches it when it differs from node_metadata.h.
#pragma once

#include "common/kube/informer.h"
#include "common/kube/work_queue.h"
#include "services/sync/shared/edit_forwarder.h"
#include "services/sync/shared/node_state.h"

namespace npud::sync {

class NodeWriter {
 public:
  NodeWriter(kube::Client& client, rpc::Client& monitor, const NodeState& state, Task on_node);

  void OnStateChanged() { queue_.Add(state_.settings.node.name); }

  // Null until it has been read.
  const Json& node() const { return node_; }

 private:
  Async<absl::Status> Reconcile(const std::string& name);

  kube::Client& client_;
  const NodeState& state_;
  Json node_;
  EditForwarder edits_;
  // Every scheduler and controller hears of each change of a Node, so these are kept rare.
  kube::RateLimiter limiter_{6, 5s};
  std::optional<Instant> condition_due_;
  kube::WorkQueue queue_;
  kube::Informer informer_;
};

}  // namespace npud::sync
