// Pods, cut down to what npud reads. Every source gives them in the API server's JSON form.
#pragma once

#include "common/base/json.h"
#include "common/npu/custom_names.h"
#include "protos/cluster.pb.h"

namespace npud::sync {

// "Ascend910" for "huawei.com/Ascend910" or its custom name. Nothing for any other resource.
std::optional<std::string> NpuType(const CustomNames& names, std::string_view resource);

// Of a pod that neither asks for an NPU nor belongs to a job, only the name is left.
Json TrimPod(const CustomNames& names, const Json& pod);

// A pod as kubelet's PodsAPI encodes it.
absl::StatusOr<Json> DecodePod(const std::string& bytes);

// Empty if the pod has no job label.
std::string JobOf(const Json& pod);

// With built-in names. Nothing if the pod asks for no NPU.
std::optional<api::Pod> DescribePod(const CustomNames& names, const Json& pod);

}  // namespace npud::sync
