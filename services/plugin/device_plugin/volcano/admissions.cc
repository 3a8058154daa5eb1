#include "services/plugin/device_plugin/volcano/admissions.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

namespace npud::plugin {
namespace {

std::string ServedKey(const api::Pod& pod, const api::Container& container,
                      const std::string& type) {
  return fmt::format("{}/{}/{}", pod.uid(), container.name(), type);
}

std::set<std::string> UnknownPods(const Listing& listing, const api::ClusterState& cluster) {
  const std::unordered_set<std::string_view> others(cluster.other_pods().begin(),
                                                    cluster.other_pods().end());
  std::set<std::string> names;
  for (const std::string& name : listing.pods) {
    if (!others.contains(name)) names.insert(name);
  }
  for (const api::Pod& pod : cluster.pods()) names.erase(FullName(pod));
  return names;
}

}  // namespace

const api::Container* Admissions::NextContainer(const api::Pod& pod,
                                                const Question& question) const {
  // kubelet lists app containers at once, but the others late or never.
  const auto served = [&](const api::Container& container) {
    if (question.listing.HasGrant(FullName(pod), container.name(), question.type)) return true;
    if (container.kind() == api::Container::APP) return false;
    return served_.contains(ServedKey(pod, container, question.type)) ||
           std::ranges::any_of(question.holdings.holdings(), [&](const api::Holding& holding) {
             return holding.pod_uid() == pod.uid() && holding.container() == container.name() &&
                    holding.type() == question.type;
           });
  };
  const api::Container* next = nullptr;
  for (const api::Container& container : pod.containers()) {
    if (served(container)) {
      next = nullptr;  // containers are served in order
    } else if (!next && LimitOf(container, question.type) == question.size) {
      next = &container;
    }
  }
  return next;
}

absl::StatusOr<Admission> Admissions::Identify(const Question& question) const {
  // A pod that has been through admission is served again only if kubelet lost its records.
  std::vector<Admission> waiting;
  std::vector<Admission> admitted;
  for (const api::Pod& pod : question.cluster.pods()) {
    if (pod.finished() || !question.listing.pods.contains(FullName(pod))) continue;
    const api::Container* container = NextContainer(pod, question);
    if (!container) continue;
    const bool past = pod.admitted() || (seen_.contains(pod.uid()) && pod.uid() != admitting_);
    (past ? admitted : waiting).push_back({pod, *container});
  }

  if (!question.fresh) {
    for (const std::string& name : UnknownPods(question.listing, question.cluster)) {
      if (unknown_pods_.contains(name)) continue;
      return absl::UnavailableError(
          fmt::format("kubelet has pod {}, which npud has not heard of", name));
    }
  }
  const std::vector<Admission>& candidates = waiting.empty() && question.fresh ? admitted : waiting;
  if (candidates.empty()) {
    return absl::UnavailableError(fmt::format("no pod that kubelet is admitting asks for {} of {}",
                                              question.size, question.type));
  }
  if (candidates.size() > 1) {
    return absl::UnavailableError(
        fmt::format("both {} and {} wait for {} of {}", FullName(candidates[0].pod),
                    FullName(candidates[1].pod), question.size, question.type));
  }
  return candidates[0];
}

void Admissions::Begin(const api::Pod& pod, const Listing& listing,
                       const api::ClusterState& cluster) {
  unknown_pods_ = UnknownPods(listing, cluster);
  admitting_ = pod.uid();
  seen_.clear();
  for (const api::Pod& other : cluster.pods()) {
    if (listing.pods.contains(FullName(other))) seen_.insert(other.uid());
  }
  std::erase_if(served_, [&](const std::string& key) {
    return !seen_.contains(key.substr(0, key.find('/')));
  });
}

void Admissions::Served(const Admission& admission, const std::string& type) {
  served_.insert(ServedKey(admission.pod, admission.container, type));
}

}  // namespace npud::plugin
