#include "services/plugin/provision/injector.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/npu/board.h"
#include "common/npu/family.h"
#include "services/plugin/provision/cdi.h"
#include "services/plugin/provision/quota_files.h"

namespace npud::plugin {
namespace {

using v1beta1::ContainerSetup;

void AddNode(const Path& name, const HostPath& on_host, ContainerSetup& setup) {
  const std::string inside = "/dev" / name;
  if (std::ranges::count(setup.devices(), inside, &ContainerSetup::DeviceNode::container_path) > 0)
    return;
  ContainerSetup::DeviceNode& node = *setup.add_devices();
  node.set_container_path(inside);
  node.set_host_path(on_host.on_host);
  node.set_permissions("rw");
}

// `nodes` is in the notation of FamilyTraits::device_nodes.
absl::Status AddNodes(std::string_view nodes, const HostPath& dev, ContainerSetup& setup) {
  for (std::string item : SplitList(nodes, ' ')) {
    const bool optional = item.ends_with('?');
    if (optional) item.pop_back();
    const std::string name = item.substr(0, item.find('='));
    HostPath node = dev / item.substr(item.find('=') + 1);
    if (name != item && !Exists(node.local)) node = dev / name;
    if (Exists(node.local)) {
      AddNode(name, node, setup);
    } else if (!optional) {
      return absl::FailedPreconditionError(
          fmt::format("the driver's device node {} is missing (driver.dev)", node.local.string()));
    }
  }
  return absl::OkStatus();
}

void AddNodesIn(const Path& folder, const HostPath& dev, ContainerSetup& setup) {
  for (const std::string& name : NamesIn(dev.local / folder)) {
    const HostPath node = dev / (folder / name);
    std::error_code missing;
    if (!is_directory(node.local, missing)) AddNode(folder / name, node, setup);
  }
}

int NumberOf(const api::Device& device, const api::Hardware& hardware) {
  if (device.has_vnpu_id()) return static_cast<int>(device.vnpu_id());
  return DeviceNumber(hardware.board().family(), *FindChip(hardware, device.chip()));
}

void AddRuntimeVariables(const std::map<int, const api::Device*>& devices,
                         const api::Hardware& hardware, const Settings& settings,
                         ContainerSetup& setup) {
  auto& variables = *setup.mutable_envs();
  const auto number = [](std::string* out, const auto& entry) {
    *out += std::to_string(entry.first);
  };
  variables["ASCEND_VISIBLE_DEVICES"] = absl::StrJoin(devices, ",", number);
  variables["ASCEND_RUNTIME_OPTIONS"] = devices.begin()->second->has_vnpu_id() ? "VIRTUAL" : "";
  if (TraitsOf(hardware).allow_link) variables["ASCEND_ALLOW_LINK"] = "True";
  if (!settings.allocation.dynamic_vnpus()) return;
  for (const char* name : {"WORLD_SIZE", "LOCAL_WORLD_SIZE", "MS_WORKER_NUM", "MS_LOCAL_WORKER",
                           "CM_WORKER_SIZE", "CM_LOCAL_WORKER"}) {
    variables[name] = std::to_string(devices.size());
  }
  std::vector<int> ranks(devices.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  variables["LOCAL_RANK"] = absl::StrJoin(ranks, ",");
}

void AddDeviceNode(const api::Device& device, const NodeState& node, ContainerSetup& setup) {
  const std::string name = fmt::format("davinci{}", NumberOf(device, node.inventory->hardware));
  AddNode(name, node.settings.driver.dev / (device.has_vnpu_id() ? "v" + name : name), setup);
}

std::string CdiName(const api::Device& device) {
  return device.has_vnpu_id() ? fmt::format("vnpu{}", device.vnpu_id())
                              : fmt::format("chip{}", device.chip());
}

void AddCdiDevices(const std::map<int, const api::Device*>& devices, const std::string& type,
                   ContainerSetup& setup) {
  std::vector<std::string> names;
  for (const auto& [number, device] : devices) {
    names.push_back(fmt::format("{}={}", kCdiKind, CdiName(*device)));
    setup.add_cdi_devices()->set_name(names.back());
  }
  // kubelets before 1.29 drop the field, but pass annotations on.
  (*setup.mutable_annotations())["cdi.k8s.io/npud_" + type] = absl::StrJoin(names, ",");
}

// Never kAuto.
Injection InjectionFor(const api::Hardware& hardware, const Settings& settings) {
  if (settings.allocation.injection != Injection::kAuto) return settings.allocation.injection;
  // Ascend Docker Runtime knows neither of these.
  const bool beyond_runtime =
      settings.allocation.mixed_insert || AllProductsAre(hardware, &ProductTraits::system_on_chip);
  return settings.allocation.ascend_runtime_present && !beyond_runtime ? Injection::kRuntime
                                                                       : Injection::kDevices;
}

}  // namespace

void Injector::Prepare() {
  const Settings& settings = node_.settings;
  if (settings.shadow) return;
  const Injection injection = InjectionFor(node_.inventory->hardware, settings);
  const std::string& runtime = node_.cluster.container_runtime();
  absl::Status status;
  if (injection == Injection::kDevices) {
    ContainerSetup trial;
    status = AddDriverAccess(trial);
  } else if (injection == Injection::kCdi) {
    if (settings.kubernetes.enabled && runtime.empty()) return;
    status = CheckRuntimeSupportsCdi(runtime);
    if (status.ok()) status = WriteCdi();
    // A container that restarts reads it again, with no Allocate. While the driver is away the last
    // one stays, and the runtime refuses to start the container.
    if (status.ok())
      cdi_refresh_ = loop_.Every(settings.driver.poll_period, [this] { WriteCdi().IgnoreError(); });
  }
  if (std::exchange(status_, status) != status && !status.ok()) log::Error("{}", status);
  if (!status.ok()) {
    retry_ = loop_.After(settings.driver.poll_period, [this] { Prepare(); });
  } else if (!std::exchange(ready_, true)) {
    on_ready_();
  }
}

// What every container needs beside its own chips: management nodes and the driver's files.
absl::Status Injector::AddDriverAccess(ContainerSetup& setup) {
  const api::Hardware& hardware = node_.inventory->hardware;
  const Settings& settings = node_.settings;
  const HostPath& dev = settings.driver.dev;
  RETURN_IF_ERROR(AddNodes(TraitsOf(hardware).device_nodes, dev, setup));
  if (settings.fusion_director) RETURN_IF_ERROR(AddNodes(kFusionDirectorDeviceNodes, dev, setup));
  if (AllProductsAre(hardware, &ProductTraits::system_on_chip)) {
    RETURN_IF_ERROR(AddNodes(kSystemOnChipDeviceNodes, dev, setup));
  }
  for (const char* folder : {"uburma", "ummu"}) AddNodesIn(folder, dev, setup);
  return mounts_.AddTo(setup);
}

absl::Status Injector::WriteCdi() {
  std::map<std::string, ContainerSetup> devices;
  for (const auto& [type, resource] : node_.inventory->resources) {
    for (const OfferedDevice& offered : resource.devices) {
      const api::Device device = RealDevice(offered);
      const auto [entry, added] = devices.try_emplace(CdiName(device));
      if (added) AddDeviceNode(device, node_, entry->second);
    }
  }
  ContainerSetup common;
  RETURN_IF_ERROR(AddDriverAccess(common));
  return WriteCdiSpecification(devices, common, node_.settings.allocation.cdi_directory.local);
}

absl::StatusOr<ContainerSetup> Injector::SetUp(const api::Holding& holding) {
  const api::Hardware& hardware = node_.inventory->hardware;
  const Settings& settings = node_.settings;
  // In order, and each once however many shares of it the container has.
  std::map<int, const api::Device*> devices;
  for (const api::Device& device : holding.devices()) devices[NumberOf(device, hardware)] = &device;

  ContainerSetup setup;
  const Injection injection = InjectionFor(hardware, settings);
  if (injection == Injection::kRuntime) {
    RETURN_IF_ERROR(CheckDriverLibraries(HostFiles(settings), settings));
    AddRuntimeVariables(devices, hardware, settings, setup);
  } else if (injection == Injection::kCdi && !holding.has_slice()) {
    // A vNPU cut a moment ago goes by device nodes: the runtime may not have re-read the files yet.
    AddCdiDevices(devices, holding.type(), setup);
    RETURN_IF_ERROR(WriteCdi());  // the host's files may have changed
  } else {
    RETURN_IF_ERROR(AddDriverAccess(setup));
    for (const auto& [number, device] : devices) AddDeviceNode(*device, node_, setup);
  }
  if (const std::string file = TopologyFile(hardware.board()); !file.empty()) {
    (*setup.mutable_envs())["HCCL_TOPO_FILE_PATH"] = Path(kUsualDriverDirectory) / file;
  }
  if (holding.has_soft_share()) AddQuotaMounts(holding, node_, setup);
  if (settings.allocation.slow_node) {
    const auto& variables = node_.cluster.slow_node_environment();
    setup.mutable_envs()->insert(variables.begin(), variables.end());
  }
  return setup;
}

}  // namespace npud::plugin
