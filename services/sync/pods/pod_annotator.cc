#include "services/sync/pods/pod_annotator.h"

#include "services/sync/pods/pod_annotations.h"

namespace npud::sync {

PodAnnotator::PodAnnotator(kube::Client& client)
    : client_(client),
      queue_(client.loop(), "annotate pod", std::bind_front(&PodAnnotator::Send, this)) {}

void PodAnnotator::Update(const NodeState& state, const std::vector<Json>& pods,
                          const std::string& node_ip) {
  std::map<std::string, Patch> patches;
  for (const Json& pod : pods) {
    Patch patch{.pod = {kube::kPod, kube::NamespaceOf(pod), kube::NameOf(pod), kube::UidOf(pod)},
                .annotations = MissingAnnotations(state, pod, node_ip),
                .version = kube::VersionOf(pod)};
    if (patch.annotations.empty()) continue;
    const std::string key = patch.pod.ns + "/" + patch.pod.name + " " + patch.pod.uid;
    const auto old = patches_.find(key);
    patch.sent = old != patches_.end() && old->second.sent &&
                 old->second.version == patch.version &&
                 old->second.annotations == patch.annotations;
    if (!patch.sent) queue_.Add(key);
    patches[key] = std::move(patch);
  }
  patches_ = std::move(patches);
}

Async<absl::Status> PodAnnotator::Send(const std::string& key) {
  const auto found = patches_.find(key);
  if (found == patches_.end() || std::exchange(found->second.sent, true))
    co_return absl::OkStatus();
  const JsonObject patch{{"metadata", JsonObject{{"annotations", found->second.annotations}}}};
  const absl::Status status = (co_await client_.Patch(found->second.pod, patch)).status();
  if (absl::IsNotFound(status) || absl::IsAborted(status))
    co_return absl::OkStatus();  // It is gone.
  if (!status.ok() && patches_.contains(key)) patches_[key].sent = false;
  co_return status;
}

}  // namespace npud::sync
