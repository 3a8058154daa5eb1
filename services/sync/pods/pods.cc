#include "services/sync/pods/pods.h"

#include <algorithm>
#include <array>
#include <map>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/kube/object.h"
#include "common/npu/devices.h"
#include "common/npu/family.h"
#include "protos/kubelet/pods_api.pb.h"

namespace npud::sync {
namespace {

// All pods travel to the other services in one message. No one pod may exceed its size limit.
constexpr size_t kMostAnnotationBytes = size_t{64} << 10U;

constexpr std::array kJobLabels = {"volcano.sh/job-name", "training.kubeflow.org/job-name",
                                   "deploy-name"};

bool IsReadAnnotation(const CustomNames& names, std::string_view key) {
  return names.BuiltInResource(key).starts_with(kResourcePrefix) ||
         key == kPredicateTimeAnnotation || key == "hccl/rankIndex";
}

bool IsConfigurationAnnotation(const CustomNames& names, std::string_view key) {
  return std::ranges::any_of(Families(), [&](const FamilyTraits& traits) {
    return key == names.ConfigurationKey(traits.type, traits.configuration_annotation);
  });
}

JsonObject TrimAnnotations(const CustomNames& names, const Json& pod) {
  JsonObject kept;
  std::multimap<size_t, std::string> by_size;
  size_t total = 0;
  for (const auto& [key, value] : MembersAt(pod, "metadata", "annotations")) {
    if (IsConfigurationAnnotation(names, key)) {
      kept[key] = "";  // Only its presence counts.
    } else if (IsReadAnnotation(names, key)) {
      kept[key] = value;
      total += by_size.emplace(key.size() + names.BuiltInDevices(TextAt(value)).size(), key)->first;
    }
  }
  if (total <= kMostAnnotationBytes) return kept;
  log::Warning("ignoring the largest NPU annotations of pod {}/{}: they pass the limit of {} bytes",
               kube::NamespaceOf(pod), kube::NameOf(pod), kMostAnnotationBytes);
  for (auto largest = by_size.rbegin(); total > kMostAnnotationBytes; ++largest) {
    total -= largest->first;
    kept.erase(largest->second);
  }
  return kept;
}

// The server prints a whole quantity in its shortest form, so 1000 is "1k".
int64_t ParseCount(std::string_view text) {
  const int64_t unit = text.ends_with('k') ? 1000 : 1;
  if (unit > 1) text.remove_suffix(1);
  return unit * ParseInteger<int32_t>(text).value_or(0);
}

JsonObject MakeContainer(const std::string& name, const std::string& restart_policy,
                         JsonObject limits) {
  return {{"name", name},
          {"restartPolicy", restart_policy},
          {"resources", JsonObject{{"limits", std::move(limits)}}}};
}

JsonArray TrimContainers(const CustomNames& names, const JsonArray& containers, bool& wants_npus) {
  JsonArray trimmed;
  for (const Json& container : containers) {
    JsonObject limits;
    for (const auto& [resource, amount] : MembersAt(container, "resources", "limits")) {
      if (NpuType(names, resource)) limits[resource] = amount;
    }
    wants_npus |= !limits.empty();
    trimmed.push_back(MakeContainer(TextAt(container, "name"), TextAt(container, "restartPolicy"),
                                    std::move(limits)));
  }
  return trimmed;
}

JsonArray DecodeContainers(
    const google::protobuf::RepeatedPtrField<v1alpha1::CorePod::Container>& containers) {
  JsonArray decoded;
  for (const auto& container : containers) {
    JsonObject limits;
    for (const auto& [resource, amount] : container.resources().limits()) {
      limits[resource] = amount.text();
    }
    decoded.push_back(MakeContainer(container.name(), container.restart_policy(), limits));
  }
  return decoded;
}

void AddContainer(const CustomNames& names, const Json& container, api::Container::Kind kind,
                  api::Pod& pod) {
  api::Container& added = *pod.add_containers();
  added.set_name(TextAt(container, "name"));
  added.set_kind(kind);
  for (const auto& [resource, amount] : MembersAt(container, "resources", "limits")) {
    const std::optional<std::string> type = NpuType(names, resource);
    const int64_t count = ParseCount(TextAt(amount));
    if (type && count > 0) (*added.mutable_limits())[*type] = count;
  }
}

}  // namespace

std::optional<std::string> NpuType(const CustomNames& names, std::string_view resource) {
  const std::string built_in = names.BuiltInResource(resource);
  if (!built_in.starts_with(kResourcePrefix)) return std::nullopt;
  const std::string type = built_in.substr(kResourcePrefix.size());
  const bool ours = std::ranges::count(Families(), type, &FamilyTraits::type) > 0 ||
                    type.starts_with("Ascend") || type == kCoreType || type == "davinci-mini";
  return ours ? std::optional(type) : std::nullopt;
}

Json TrimPod(const CustomNames& names, const Json& pod) {
  bool wants_npus = false;
  JsonObject spec;
  for (const char* list : {"initContainers", "containers"}) {
    spec[list] = TrimContainers(names, ItemsAt(pod, "spec", list), wants_npus);
  }
  const std::string job = JobOf(pod);
  if (!wants_npus && job.empty()) {
    return JsonObject{{"metadata", JsonObject{{"namespace", kube::NamespaceOf(pod)},
                                              {"name", kube::NameOf(pod)}}}};
  }

  JsonObject metadata{{"labels", JsonObject{{kJobLabels.front(), job}}},
                      {"annotations", TrimAnnotations(names, pod)}};
  for (const char* key : {"namespace", "name", "uid", "resourceVersion"}) {
    metadata[key] = At(pod, "metadata", key);
  }
  return JsonObject{{"metadata", std::move(metadata)},
                    {"spec", std::move(spec)},
                    {"status", JsonObject{{"phase", At(pod, "status", "phase")},
                                          {"startTime", At(pod, "status", "startTime")}}}};
}

absl::StatusOr<Json> DecodePod(const std::string& bytes) {
  v1alpha1::CorePod pod;
  if (!pod.ParseFromString(bytes)) return absl::DataLossError("a pod cannot be decoded");
  const v1alpha1::CorePod::Metadata& metadata = pod.metadata();
  JsonObject status{{"phase", pod.status().phase()}};
  if (pod.status().has_start_time()) {
    status["startTime"] =
        kube::Time(std::clamp<int64_t>(pod.status().start_time().seconds(), 0, UINT32_MAX) * 1000);
  }
  const auto texts = [](const google::protobuf::Map<std::string, std::string>& map) {
    JsonObject members;
    // With what is not UTF-8 replaced, as the API server prints it.
    for (const auto& [key, value] : map) members[key] = ParseJson(ToJson(Json(value))).value();
    return members;
  };
  return JsonObject{
      {"metadata", JsonObject{{"namespace", metadata.pod_namespace()},
                              {"name", metadata.name()},
                              {"uid", metadata.uid()},
                              {"resourceVersion", metadata.resource_version()},
                              {"labels", texts(metadata.labels())},
                              {"annotations", texts(metadata.annotations())}}},
      {"spec", JsonObject{{"initContainers", DecodeContainers(pod.spec().init_containers())},
                          {"containers", DecodeContainers(pod.spec().containers())}}},
      {"status", std::move(status)}};
}

std::string JobOf(const Json& pod) {
  for (const char* label : kJobLabels) {
    if (std::string job = TextAt(pod, "metadata", "labels", label); !job.empty()) return job;
  }
  return "";
}

std::optional<api::Pod> DescribePod(const CustomNames& names, const Json& pod) {
  api::Pod described;
  for (const Json& container : ItemsAt(pod, "spec", "initContainers")) {
    const bool stays = At(container, "restartPolicy") == "Always";
    AddContainer(names, container, stays ? api::Container::SIDECAR : api::Container::INIT,
                 described);
  }
  for (const Json& container : ItemsAt(pod, "spec", "containers")) {
    AddContainer(names, container, api::Container::APP, described);
  }
  if (std::ranges::all_of(described.containers(),
                          [](const api::Container& one) { return one.limits().empty(); })) {
    return std::nullopt;
  }
  described.set_pod_namespace(kube::NamespaceOf(pod));
  described.set_name(kube::NameOf(pod));
  described.set_uid(kube::UidOf(pod));
  described.set_job(JobOf(pod));
  described.set_admitted(At(pod, "status", "startTime").is_string());
  const Json& phase = At(pod, "status", "phase");
  described.set_finished(phase == "Succeeded" || phase == "Failed");
  for (const auto& [key, value] : MembersAt(pod, "metadata", "annotations")) {
    if (!IsReadAnnotation(names, key)) continue;
    (*described.mutable_annotations())[names.BuiltInResource(key)] =
        names.BuiltInDevices(TextAt(value));
  }
  return described;
}

}  // namespace npud::sync
