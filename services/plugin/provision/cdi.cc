#include "services/plugin/provision/cdi.h"

#include <re2/re2.h>

#include "common/base/json.h"
#include "services/plugin/provision/injector.h"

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

absl::Status CheckRuntimeSupportsCdi(std::string_view runtime) {
  const std::string name(runtime);
  if (!RE2::FullMatch(
          name, R"(containerd://v?1\.[0-6]\..*|cri-o://v?1\.(1?\d|2[0-2])\..*|docker://.*)")) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(fmt::format(
      "allocation.injection is cdi, but {} would start pods without their devices; use containerd "
      "1.7 or CRI-O 1.23 or later, or set it to devices",
      runtime));
}

absl::Status WriteCdiSpecification(const Inventory& inventory, const Settings& settings,
                                   PodMounts& mounts) {
  std::map<std::string, api::Device> by_name;
  for (const auto& [type, resource] : inventory.resources) {
    for (const OfferedDevice& offered : resource.devices) {
      const api::Device device = RealDevice(offered);
      by_name.emplace(CdiName(device), device);
    }
  }
  JsonArray devices;
  for (const auto& [name, device] : by_name) {
    v1beta1::ContainerSetup own;
    AddDeviceNode(device, inventory.hardware, settings, own);
    devices.push_back({{"name", name}, {"containerEdits", EditsFor(own)}});
  }
  v1beta1::ContainerSetup common;
  RETURN_IF_ERROR(AddDriverAccess(inventory.hardware, settings, mounts, common));
  const std::string text = ToJson({{"cdiVersion", "0.5.0"},
                                   {"kind", kCdiKind},
                                   {"devices", devices},
                                   {"containerEdits", EditsFor(common)}});

  const Path file = settings.allocation.cdi_directory.local / "npud.json";
  if (ReadFile(file).value_or("") == text) return absl::OkStatus();
  RETURN_IF_ERROR(MakeDirectories(file.parent_path()));
  return ReplaceFile(file, text);
}

}  // namespace npud::plugin
