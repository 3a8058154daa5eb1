#include "services/plugin/inventory/pods.h"

#include <algorithm>

namespace npud::plugin {

bool Listing::HasGrant(const std::string& pod, const std::string& container,
                       const std::string& type) const {
  return std::ranges::any_of(grants, [&](const api::Holding& grant) {
    return grant.container() == container && grant.type() == type && FullName(grant) == pod;
  });
}

std::string AnnotationOf(const api::Pod& pod, const std::string& key) {
  const auto entry = pod.annotations().find(key);
  return entry == pod.annotations().end() ? "" : entry->second;
}

int LimitOf(const api::Container& container, const std::string& type) {
  constexpr int64_t kBeyondAnyNode = 1 << 16;
  const auto entry = container.limits().find(type);
  if (entry == container.limits().end()) return 0;
  return static_cast<int>(std::clamp<int64_t>(entry->second, 0, kBeyondAnyNode));
}

int NeedOf(const api::Pod& pod, const std::string& type) {
  int lasting = 0;
  int peak = 0;
  for (const api::Container& container : pod.containers()) {
    peak = std::max(peak, lasting + LimitOf(container, type));
    if (container.kind() != api::Container::INIT) lasting += LimitOf(container, type);
  }
  return peak;
}

void NameHolder(const api::Pod& pod, const api::Container& container, api::Holding& holding) {
  holding.set_pod_namespace(pod.pod_namespace());
  holding.set_pod_name(pod.name());
  holding.set_container(container.name());
  holding.set_init(container.kind() == api::Container::INIT);
}

}  // namespace npud::plugin
