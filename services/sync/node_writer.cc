#include "services/sync/node_writer.h"

#include "services/sync/node_metadata.h"

namespace npud::sync {

NodeWriter::NodeWriter(Loop& loop, kube::Cluster& cluster, const View& view, Task on_node)
    : client_(cluster.client()),
      view_(view),
      queue_(loop, "update the node", std::bind_front(&NodeWriter::Reconcile, this)),
      cache_(cluster.Watch(
          {.scope = {.kind = kube::kNode, .name = view.settings.node.name}, .trim = TrimNode},
          [this, on_node = std::move(on_node)] {
            if (!cache_->Get() || !cache_->status().ok()) return;
            node_ = *cache_->Get();
            OnViewChanged();
            on_node();
          })) {}

std::optional<Handle> NodeWriter::Reconcile(const std::string& name,
                                            const kube::WorkQueue::Done& done) {
  if (!view_.knows_hardware() || node_.is_null()) return std::nullopt;
  JsonObject patch = NodePatch(view_, node_, UnixMillis());
  if (patch.empty()) return std::nullopt;
  const Instant now = SteadyClock::now();
  if (const Duration wait = pace_.Wait(now); wait > 0ms) return queue_.Postpone(name, wait, done);
  pace_.Count(now);
  // The status takes labels and annotations too, so no right to change the Node's spec is needed.
  return client_.PatchStatus({.kind = kube::kNode, .name = name}, std::move(patch),
                             [this, before = node_, done](const absl::StatusOr<Json>& node) {
                               // Unless the watch was quicker, and may know of a later change.
                               if (node.ok() && node_ == before) node_ = TrimNode(*node);
                               done(node.status());
                             });
}

}  // namespace npud::sync
