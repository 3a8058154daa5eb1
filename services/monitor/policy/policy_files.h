// Reads upstream's policy files as they are.
#pragma once

#include <array>
#include <string_view>

#include "common/base/status.h"
#include "services/monitor/policy/policy.h"

namespace npud::monitor {

inline constexpr std::array<const char*, 5> kPolicyFiles = {
    "faultCode.json", "SwitchFaultCode.json", "faultCustomization.json", "hangDetectionConfig.json",
    "hotResetPluginConfiguration.json"};

// Replaces the part of `policy` that the file `name` governs. One bad entry refuses the whole file
// and changes nothing, because a rule that was silently dropped could release a chip.
absl::Status ApplyPolicyFile(std::string_view name, std::string_view text, Policy& policy);

}  // namespace npud::monitor
