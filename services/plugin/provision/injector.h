// How a container gets at its devices: by Ascend Docker Runtime's variables, by device nodes and
// mounts, or by CDI. Looks at the host's files, and never calls the driver.
#pragma once

#include "protos/kubelet/device_plugin.pb.h"
#include "services/plugin/inventory/inventory.h"
#include "services/plugin/provision/pod_mounts.h"

namespace npud::plugin {

// Never kAuto.
Injection InjectionFor(const api::Hardware& hardware, const Settings& settings);

// What every container needs beside its own chips: management nodes and the driver's files. Fails
// if the libraries or a required node are missing.
absl::Status AddDriverAccess(const api::Hardware& hardware, const Settings& settings,
                             PodMounts& mounts, v1beta1::ContainerSetup& setup);

void AddDeviceNode(const api::Device& device, const api::Hardware& hardware,
                   const Settings& settings, v1beta1::ContainerSetup& setup);

// The whole answer for one container, except for soft share's mounts and slow-node variables.
absl::StatusOr<v1beta1::ContainerSetup> SetUpContainer(const api::Holding& holding,
                                                       const api::Hardware& hardware,
                                                       const Settings& settings, PodMounts& mounts);

// The kind and name of a device in npud's CDI specification.
inline constexpr std::string_view kCdiKind = "huawei.com/npud";
std::string CdiName(const api::Device& device);

}  // namespace npud::plugin
