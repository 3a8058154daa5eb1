#include "services/sync/pods/pod_annotator.h"

#include "services/sync/pods/pod_annotations.h"

namespace npud::sync {

PodAnnotator::PodAnnotator(Loop& loop, kube::Client& client)
    : client_(client), queue_(loop, "annotate pod", std::bind_front(&PodAnnotator::Send, this)) {}

void PodAnnotator::Update(const View& view, const std::vector<Json>& pods,
                          const std::string& node_ip) {
  std::map<std::string, Patch> patches;
  for (const Json& pod : pods) {
    Patch patch{.pod = {kube::kPod, kube::NamespaceOf(pod), kube::NameOf(pod),
                        TextAt(pod, "metadata", "uid")},
                .annotations = MissingAnnotations(view, pod, node_ip),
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

std::optional<Handle> PodAnnotator::Send(const std::string& key,
                                         const kube::WorkQueue::Done& done) {
  const auto found = patches_.find(key);
  if (found == patches_.end() || std::exchange(found->second.sent, true)) return std::nullopt;
  const Patch& patch = found->second;
  return client_.Patch(
      patch.pod, JsonObject{{"metadata", JsonObject{{"annotations", patch.annotations}}}},
      [this, key, done](const absl::StatusOr<Json>& result) {
        const bool gone = absl::IsNotFound(result.status()) || absl::IsAborted(result.status());
        if (!result.ok() && !gone && patches_.contains(key)) patches_[key].sent = false;
        done(gone ? absl::OkStatus() : result.status());
      });
}

}  // namespace npud::sync
