#include "services/sync/node/node_writer.h"

#include "protos/hardware.rpc.h"
#include "services/sync/node/node_metadata.h"

namespace npud::sync {

NodeWriter::NodeWriter(Loop& loop, kube::Cluster& cluster, rpc::Client& monitor, const View& view,
                       Task on_node)
    : client_(cluster.client()),
      monitor_(monitor),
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

// The next patch would erase an operator's edit, so the monitor hears of each one first.
std::optional<Handle> NodeWriter::ForwardReadmission(const kube::WorkQueue::Done& done) {
  const std::set<Readmission> edits = Readmissions(view_, node_);
  std::erase_if(forwarded_, [&](const Readmission& old) { return !edits.contains(old); });
  for (const Readmission& edit : edits) {
    if (forwarded_.contains(edit)) continue;
    api::ReleaseRequest request;
    request.set_chip(edit.first);
    request.set_scope(edit.second);
    return monitor_.Call(api::Monitor::kRelease, request, 10s,
                         [this, edit, done](const auto& result) {
                           if (result.ok()) forwarded_.insert(edit);
                           OnViewChanged();
                           done(result.status());
                         });
  }
  return std::nullopt;
}

std::optional<Handle> NodeWriter::Reconcile(const std::string& name,
                                            const kube::WorkQueue::Done& done) {
  if (!view_.knows_hardware() || node_.is_null()) return std::nullopt;
  if (std::optional<Handle> call = ForwardReadmission(done)) return call;
  JsonObject patch = NodePatch(view_, node_, UnixMillis());
  if (patch.empty()) {
    condition_due_.reset();
    return std::nullopt;
  }
  const Instant now = SteadyClock::now();
  Duration wait = pace_.Wait(now);
  // The condition is for people, and can wait for the faults that come with this one.
  if (!patch.contains("metadata")) {
    if (!condition_due_) condition_due_ = now + RandomDuration(1s, 3s);
    wait = std::max(wait, std::chrono::ceil<Duration>(*condition_due_ - now));
  }
  if (wait > 0ms) return queue_.Postpone(name, wait, done);
  condition_due_.reset();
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
