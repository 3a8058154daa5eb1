// Kubernetes objects are plain JSON. These types say which ones are meant.
#pragma once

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
  // If set, a patch fails on another object that has taken the name.
  std::string uid;
};

// Some objects of a kind. An empty member does not narrow the choice.
struct Selector {
  Kind kind;
  std::string ns;
  std::string name;
  std::string fields;  // A field selector.
};

struct Event {
  Ref about;  // Needs its UID to show in `kubectl describe`.
  // Derive it from what happened, so that recording that again after a restart adds nothing.
  std::string name;
  bool warning = false;
  std::string reason;
  std::string action;
  std::string message;
  int64_t unix_millis = 0;
  // Events with the same object, reason and subject are repeats. By default it is the message.
  std::string subject;
  int64_t count = 1;
};

// A node as kubelet names it in Events, which every version of `kubectl describe` finds.
inline Ref NodeRef(const std::string& name) { return {.kind = kNode, .name = name, .uid = name}; }

inline std::string NameOf(const Json& object) { return TextAt(object, "metadata", "name"); }
inline std::string UidOf(const Json& object) { return TextAt(object, "metadata", "uid"); }
inline std::string NamespaceOf(const Json& object) {
  return TextAt(object, "metadata", "namespace");
}
inline std::string VersionOf(const Json& object) {
  return TextAt(object, "metadata", "resourceVersion");
}

// A member such as "metadata", for editing. It is made an object if it is missing or is not one.
inline JsonObject& Section(JsonObject& parent, std::string_view key) {
  Json& member = parent[key];
  return member.is_object() ? member.get_object() : member.emplace_object();
}

// Cuts a ConfigMap down for an informer.
inline Json OnlyData(const Json& object) { return JsonObject{{"data", At(object, "data")}}; }

// RFC 3339 in UTC: with microseconds, as Events have it, or in whole seconds.
std::string MicroTime(int64_t unix_millis);
std::string Time(int64_t unix_millis);

}  // namespace npud::kube
