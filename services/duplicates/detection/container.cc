#include "services/duplicates/detection/container.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "common/base/text.h"

namespace npud::duplicates {
namespace {

constexpr std::string_view kVariable = "ASCEND_VISIBLE_DEVICES=";
constexpr size_t kLongestValue = 1024;  // The runtime refuses more.

bool MentionsAscend(const std::string& text) {
  return absl::AsciiStrToLower(text).find("ascend") != std::string::npos;
}

std::optional<Container> Identify(const std::string& id, const LabelLookup& labels) {
  if (labels("io.cri-containerd.kind") == "sandbox" ||
      labels("io.kubernetes.docker.type") == "podsandbox") {
    return std::nullopt;
  }
  Container container;
  container.identity.set_id(id);
  container.identity.set_name(labels("io.kubernetes.container.name"));
  container.identity.set_pod_namespace(labels("io.kubernetes.pod.namespace"));
  container.identity.set_pod_name(labels("io.kubernetes.pod.name"));
  container.identity.set_pod_uid(labels("io.kubernetes.pod.uid"));
  return container;
}

void ReadEnvironment(const JsonArray& variables, Container& container) {
  for (const Json& variable : variables) {
    const std::string text = TextAt(variable);
    if (!text.starts_with(kVariable)) continue;
    const std::string value = text.substr(kVariable.size());
    container.visible_devices = value.size() <= kLongestValue ? value : "";
  }
}

void AddRule(bool allow, std::string_view type, DeviceId devices, std::string_view access,
             Container& container) {
  // Every container may make nodes ("m"), which opens nothing. No access given means all.
  if (type == "b" || (!access.empty() && access.find_first_of("rw") == std::string_view::npos)) {
    return;
  }
  // Memory devices, terminals and "misc" have these majors on every Linux.
  for (const int64_t standard : {1, 5, 10, 136}) {
    if (devices.major_number == standard) return;
  }
  container.rules.push_back({allow, devices});
}

DeviceId IdOf(const Json& entry) {
  return {IntAt(entry, "major").value_or(DeviceId::kAny),
          IntAt(entry, "minor").value_or(DeviceId::kAny)};
}

void AddNode(const std::string& path, std::optional<DeviceId> id, Container& container) {
  std::string name = path.substr(path.rfind('/') + 1);
  if (name.starts_with("davinci") || name.starts_with("vdavinci")) {
    container.nodes.push_back({std::move(name), id});
  }
}

// Such as "c 236:* rwm".
void AddDockerRule(const std::string& rule, Container& container) {
  const std::vector<std::string> words = SplitList(rule, ' ');
  if (words.size() != 3) return;
  const std::vector<std::string> numbers = SplitList(words[1], ':');
  if (numbers.size() != 2) return;
  AddRule(true, words[0],
          {ParseInteger<int64_t>(numbers[0]).value_or(DeviceId::kAny),
           ParseInteger<int64_t>(numbers[1]).value_or(DeviceId::kAny)},
          words[2], container);
}

// Such as "huawei.com/npu=3".
void AddCdiDevice(const std::string& name, Container& container) {
  const size_t equals = name.find('=');
  if (equals != std::string::npos && (name.starts_with("huawei.com/") || MentionsAscend(name))) {
    container.cdi_devices.push_back(name.substr(equals + 1));
  }
}

}  // namespace

bool Container::Allows(DeviceId device) const {
  const auto matches = [](int64_t pattern, int64_t number) {
    return pattern == DeviceId::kAny || pattern == number;
  };
  bool allowed = false;
  for (const Rule& rule : rules) {
    if (matches(rule.devices.major_number, device.major_number) &&
        matches(rule.devices.minor_number, device.minor_number)) {
      allowed = rule.allow;
    }
  }
  return allowed;
}

bool Container::MayReachChips() const {
  return !nodes.empty() || !cdi_devices.empty() || !visible_devices.empty() ||
         std::ranges::any_of(rules, &Rule::allow);
}

std::optional<Container> FromOciSpec(const std::string& id, const LabelLookup& labels,
                                     const Json& spec, const std::string& runtime) {
  std::optional<Container> container = Identify(id, labels);
  if (!container) return std::nullopt;
  ReadEnvironment(ItemsAt(spec, "process", "env"), *container);
  container->ascend_runtime =
      MentionsAscend(runtime + TextAt(spec, "annotations", "io.kubernetes.cri-o.RuntimeHandler"));
  for (const Json& hook : ItemsAt(spec, "hooks", "prestart")) {
    container->ascend_runtime |= MentionsAscend(TextAt(hook, "path"));
  }
  for (const Json& rule : ItemsAt(spec, "linux", "resources", "devices")) {
    AddRule(At(rule, "allow") == true, TextAt(rule, "type"), IdOf(rule), TextAt(rule, "access"),
            *container);
  }
  for (const Json& node : ItemsAt(spec, "linux", "devices")) {
    // A privileged container gets a node for each of the host's, which shows no intent.
    if (container->Allows(IdOf(node)) && !container->Allows({IdOf(node).major_number})) {
      AddNode(TextAt(node, "path"), IdOf(node), *container);
    }
  }
  return container;
}

std::optional<Container> FromDockerInspection(const Json& inspection) {
  std::optional<Container> container = Identify(TextAt(inspection, "Id"), [&](const char* key) {
    return TextAt(inspection, "Config", "Labels", key);
  });
  if (!container) return std::nullopt;
  if (const std::string name = TextAt(inspection, "Name");
      !container->in_pod() && name.starts_with('/')) {
    container->identity.set_name(name.substr(1));
  }
  ReadEnvironment(ItemsAt(inspection, "Config", "Env"), *container);
  const Json& host = At(inspection, "HostConfig");
  container->ascend_runtime = MentionsAscend(TextAt(host, "Runtime"));
  if (At(host, "Privileged") == true) container->rules.push_back({.allow = true});
  for (const Json& rule : ItemsAt(host, "DeviceCgroupRules")) {
    AddDockerRule(TextAt(rule), *container);
  }
  for (const Json& device : ItemsAt(host, "Devices")) {
    AddNode(TextAt(device, "PathOnHost"), std::nullopt, *container);
  }
  for (const Json& request : ItemsAt(host, "DeviceRequests")) {
    for (const Json& name : ItemsAt(request, "DeviceIDs")) AddCdiDevice(TextAt(name), *container);
  }
  return container;
}

}  // namespace npud::duplicates
