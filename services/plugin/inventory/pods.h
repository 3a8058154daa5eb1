// Pods as kubelet lists them and as the API server describes them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "protos/cluster.pb.h"
#include "protos/holdings.pb.h"

namespace npud::plugin {

// One answer of kubelet's pod-resources List, under the built-in names.
struct Listing {
  // Whether kubelet lists devices of this type for the container of "namespace/name".
  bool HasGrant(const std::string& pod, const std::string& container,
                const std::string& type) const;

  // Every pod, as "namespace/name".
  std::set<std::string> pods;
  // One for each container and NPU resource, with only the names, the type and the sorted IDs.
  std::vector<api::Holding> grants;
};

inline std::string FullName(const api::Pod& pod) { return pod.pod_namespace() + "/" + pod.name(); }
inline std::string FullName(const api::Holding& holding) {
  return holding.pod_namespace() + "/" + holding.pod_name();
}

// Empty if the pod has none.
std::string AnnotationOf(const api::Pod& pod, const std::string& key);

int LimitOf(const api::Container& container, const std::string& type);

// How many IDs kubelet sets aside for the pod, given that init containers' IDs are used again.
int NeedOf(const api::Pod& pod, const std::string& type);

// Fills in whom the holding belongs to, but not the UID.
void NameHolder(const api::Pod& pod, const api::Container& container, api::Holding& holding);

}  // namespace npud::plugin
