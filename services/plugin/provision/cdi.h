// The Container Device Interface: a file that tells the container runtime what each device needs.
#pragma once

#include <map>

#include "common/base/files.h"
#include "protos/kubelet/device_plugin.pb.h"

namespace npud::plugin {

inline constexpr std::string_view kCdiKind = "huawei.com/npud";

// Refuses a runtime that would start the pod without its devices and say nothing. `runtime` is as
// the Node reports it, such as "containerd://1.7.24".
absl::Status CheckRuntimeSupportsCdi(const std::string& runtime);

// Replaces npud's specification, unless it is right already. `devices` are by their CDI names.
absl::Status WriteCdiSpecification(const std::map<std::string, v1beta1::ContainerSetup>& devices,
                                   const v1beta1::ContainerSetup& common, const Path& folder);

}  // namespace npud::plugin
