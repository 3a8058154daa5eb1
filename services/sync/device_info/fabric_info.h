// What the device-info ConfigMap says of the node's switches and DPUs.
#pragma once

#include "services/sync/shared/node_state.h"

namespace npud::sync {

// The values of the keys SwitchInfoCfg and DpuInfoCfg.
std::string SwitchInfo(const api::Hardware& hardware, int64_t update_time);
std::string DpuInfo(const api::Dpus& dpus, int64_t update_time);

enum class DpuHealth { kAllUp, kSomeDown, kAllDown };

// kAllUp for a chip that has none.
DpuHealth DpuHealthOf(const api::Dpus& dpus, int chip);

}  // namespace npud::sync
