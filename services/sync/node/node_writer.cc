#include "services/sync/node/node_writer.h"

#include "services/sync/node/node_metadata.h"
#include "services/sync/node/readmission.h"

namespace npud::sync {

NodeWriter::NodeWriter(kube::Client& client, rpc::Client& monitor, const NodeState& state,
                       Task on_node)
    : client_(client),
      state_(state),
      edits_(client.loop(), monitor, "the node's labels", [this] { OnStateChanged(); }),
      queue_(client.loop(), "update the node", std::bind_front(&NodeWriter::Reconcile, this)),
      informer_(
          client,
          {.selector = {.kind = kube::kNode, .name = state.settings.node.name}, .trim = TrimNode},
          [this, on_node = std::move(on_node)] {
            if (informer_.Get().is_null() || !informer_.status().ok()) return;
            node_ = informer_.Get();
            OnStateChanged();
            on_node();
          }) {}

Async<absl::Status> NodeWriter::Reconcile(const std::string& name) {
  if (!HasChips(state_.hardware) || node_.is_null()) co_return absl::OkStatus();
  edits_.Update(Readmissions(state_, node_));
  if (edits_.pending()) co_return absl::OkStatus();
  JsonObject patch = NodePatch(state_, node_, UnixMillis());
  if (patch.empty()) {
    condition_due_.reset();
    co_return absl::OkStatus();
  }
  const Instant now = client_.loop().now();
  Instant due = limiter_.ready_at();
  // The condition is for people, and can wait for the faults that come with this one.
  if (!patch.contains("metadata")) {
    if (!condition_due_) condition_due_ = now + RandomDuration(1s, 3s);
    due = std::max(due, *condition_due_);
  }
  if (now < due) {
    co_await kube::SleepUntil(client_.loop(), due);
    OnStateChanged();
    co_return absl::OkStatus();
  }
  condition_due_.reset();
  limiter_.Take(now);
  const Json before = node_;
  // The status takes labels and annotations too, so no right to change the Node's spec is needed.
  const auto patched =
      co_await client_.Patch({.kind = kube::kNode, .name = name}, std::move(patch), "/status");
  // Unless the watch was quicker, and may know of a later change.
  if (patched.ok() && node_ == before) node_ = TrimNode(*patched);
  co_return patched.status();
}

}  // namespace npud::sync
