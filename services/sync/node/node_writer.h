// Watches this node's Node object, and patches it when it differs from node_metadata.h.
#pragma once

#include <memory>

#include "common/kube/cluster.h"
#include "common/kube/rate_limiter.h"
#include "common/rpc/client.h"
#include "services/sync/node/readmission.h"

namespace npud::sync {

class NodeWriter {
 public:
  NodeWriter(Loop& loop, kube::Cluster& cluster, rpc::Client& monitor, const View& view,
             Task on_node);

  void OnViewChanged() { queue_.Add(view_.settings.node.name); }

  // Null until it has been read.
  const Json& node() const { return node_; }

 private:
  std::optional<Handle> Reconcile(const std::string& name, const kube::WorkQueue::Done& done);
  std::optional<Handle> ForwardReadmission(const kube::WorkQueue::Done& done);

  kube::Client& client_;
  rpc::Client& monitor_;
  const View& view_;
  Json node_;
  std::set<Readmission> forwarded_;
  // Every scheduler and controller hears of each change of a Node, so these are kept rare.
  kube::Pace pace_{6, 5s};
  std::optional<Instant> condition_due_;
  kube::WorkQueue queue_;
  std::unique_ptr<kube::Cache> cache_;
};

}  // namespace npud::sync
