// Kubernetes objects are plain JSON. These types say which ones are meant.
#pragma once

#include <string>
#include <string_view>

#include "common/base/json.h"

namespace npud::kube {

struct Kind {
  std::string_view api_version;
  std::string_view name;
  std::string_view plural;  // As in its URL.
};

inline constexpr Kind kConfigMap{"v1", "ConfigMap", "configmaps"};
inline constexpr Kind kEvent{"v1", "Event", "events"};
inline constexpr Kind kNode{"v1", "Node", "nodes"};
inline constexpr Kind kPod{"v1", "Pod", "pods"};

// One object. `ns` is empty for kinds that have no namespace.
struct Ref {
  Kind kind;
  std::string ns;
  std::string name;
  // If set, another object that has taken the name is not meant: a patch of it fails.
  std::string uid;
};

// Some objects of a kind. An empty member does not narrow the choice.
struct Scope {
  Kind kind;
  std::string ns;
  std::string name;
  std::string fields;  // A field selector.
};

inline std::string NameOf(const Json& object) { return TextAt(object, "metadata", "name"); }
inline std::string NamespaceOf(const Json& object) {
  return TextAt(object, "metadata", "namespace");
}
inline std::string VersionOf(const Json& object) {
  return TextAt(object, "metadata", "resourceVersion");
}

// Cuts a ConfigMap down for a cache.
inline Json OnlyData(const Json& object) { return JsonObject{{"data", At(object, "data")}}; }

// RFC 3339 in UTC: with microseconds, as Events have it, or in whole seconds.
std::string MicroTime(int64_t unix_millis);
std::string Time(int64_t unix_millis);

}  // namespace npud::kube
