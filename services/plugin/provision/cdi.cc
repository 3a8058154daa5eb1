#include "services/plugin/provision/cdi.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "common/base/json.h"

namespace npud::plugin {
namespace {

JsonObject EditsFor(const v1beta1::ContainerSetup& setup) {
  JsonArray nodes;
  for (const auto& node : setup.devices()) {
    nodes.push_back({{"path", node.container_path()},
                     {"hostPath", node.host_path()},
                     {"permissions", node.permissions()}});
  }
  JsonArray mounts;
  for (const auto& mount : setup.mounts()) {
    mounts.push_back({{"containerPath", mount.container_path()},
                      {"hostPath", mount.host_path()},
                      {"options", JsonArray{"ro", "nosuid", "nodev", "rbind"}}});
  }
  return {{"deviceNodes", nodes}, {"mounts", mounts}};
}

}  // namespace

absl::Status CheckRuntimeSupportsCdi(const std::string& runtime) {
  if (!RE2::FullMatch(
          runtime, R"(containerd://v?1\.[0-6]\..*|cri-o://v?1\.(1?\d|2[0-2])\..*|docker://.*)")) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(fmt::format(
      "allocation.injection is cdi, but {} would start pods without their devices; use containerd "
      "1.7 or CRI-O 1.23 or later, or set it to devices",
      runtime));
}

absl::Status WriteCdiSpecification(const std::map<std::string, v1beta1::ContainerSetup>& devices,
                                   const v1beta1::ContainerSetup& common, const Path& folder) {
  JsonArray entries;
  for (const auto& [name, setup] : devices) {
    entries.push_back({{"name", name}, {"containerEdits", EditsFor(setup)}});
  }
  const std::string text = ToJson({{"cdiVersion", "0.5.0"},
                                   {"kind", kCdiKind},
                                   {"devices", entries},
                                   {"containerEdits", EditsFor(common)}});

  const Path file = folder / "npud.json";
  if (ReadFile(file).value_or("") == text) return absl::OkStatus();
  RETURN_IF_ERROR(MakeDirectories(folder));
  return ReplaceFile(file, text);
}

}  // namespace npud::plugin
