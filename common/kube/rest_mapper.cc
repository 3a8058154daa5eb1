#include "common/kube/rest_mapper.h"

#include <fmt/core.h>

#include "common/kube/http.h"

namespace npud::kube {

RestMapper::RestMapper()
    : resources_{{"v1/ConfigMap", {"configmaps", true}},
                 {"v1/Event", {"events", true}},
                 {"v1/Node", {"nodes", false}},
                 {"v1/Pod", {"pods", true}}} {}

std::optional<std::string> RestMapper::CollectionPath(Kind kind, const std::string& ns) const {
  const auto found = resources_.find(fmt::format("{}/{}", kind.api_version, kind.name));
  if (found == resources_.end()) return std::nullopt;
  const auto& [plural, namespaced] = found->second;
  return fmt::format("{}{}/{}", DiscoveryPath(kind),
                     namespaced && !ns.empty() ? "/namespaces/" + UrlEncode(ns) : "",
                     UrlEncode(plural));
}

std::string RestMapper::DiscoveryPath(Kind kind) {
  return fmt::format("/{}/{}", kind.api_version == "v1" ? "api" : "apis", kind.api_version);
}

void RestMapper::Learn(const Json& resource_list) {
  for (const Json& resource : ItemsAt(resource_list, "resources")) {
    const std::string plural = TextAt(resource, "name");
    if (plural.find('/') != std::string::npos) continue;  // A subresource.
    resources_[TextAt(resource_list, "groupVersion") + "/" + TextAt(resource, "kind")] = {
        plural, At(resource, "namespaced") == true};
  }
}

}  // namespace npud::kube
