#include "services/sync/shadow/differences.h"

#include <fmt/core.h>

#include <map>

#include "common/base/text.h"
#include "services/sync/device_info/device_info.h"
#include "services/sync/device_info/isolation.h"

namespace npud::sync {
namespace {

// By subject, such as "Ascend910-3 in ManuallySeparateNPU".
using Claims = std::map<std::string, std::string>;

void AddList(std::string_view name, const std::string& list, Claims& claims) {
  for (const std::string& chip : SplitList(list))
    claims[fmt::format("{} in {}", chip, name)] = "yes";
}

// Without the key's name, because upstream files a 310's faults under the 310P's.
void AddFaults(const std::string& text, Claims& claims) {
  const Json entries = ParseJson(text).value_or(Json());
  for (const Json& entry : ItemsAt(entries)) {
    claims[fmt::format("{} fault of {}", TextAt(entry, "fault_type"), TextAt(entry, "npu_name"))] =
        fmt::format("{} [{}]", TextAt(entry, "fault_level"),
                    JoinSorted(SplitList(TextAt(entry, "fault_code"))));
  }
}

Claims ClaimsOf(const Json& data) {
  Claims claims;
  const Json config = ParseJson(TextAt(data, kDeviceInfoKey)).value_or(Json());
  for (const auto& [key, value] : MembersAt(config, "DeviceInfo", "DeviceList")) {
    key.ends_with("-Fault") ? AddFaults(TextAt(value), claims)
                            : AddList(key, TextAt(value), claims);
  }
  for (const char* key : {"SuperPodID", "ServerIndex", "RackID"}) {
    if (const std::optional<int64_t> id = IntAt(config, key)) claims[key] = std::to_string(*id);
  }
  AddList(kIsolatedKey, TextAt(data, kIsolatedKey), claims);
  const Json switches = ParseJson(TextAt(data, "SwitchInfoCfg")).value_or(Json());
  const std::string status = TextAt(switches, "NodeStatus");
  if (!status.empty()) claims["the switches' NodeStatus"] = status;
  return claims;
}

}  // namespace

std::set<std::string> Differences(const Json& ours, const Json& upstreams) {
  if (TextAt(upstreams, kDeviceInfoKey).empty()) return {"upstream has published nothing"};
  std::map<std::string, std::pair<std::string, std::string>> both;
  for (const auto& [subject, claim] : ClaimsOf(ours)) both[subject] = {claim, "no"};
  for (const auto& [subject, claim] : ClaimsOf(upstreams)) {
    both.try_emplace(subject, "no", "").first->second.second = claim;
  }
  std::set<std::string> lines;
  for (const auto& [subject, claims] : both) {
    if (claims.first == claims.second) continue;
    lines.insert(
        fmt::format("{}: npud says {}, upstream says {}", subject, claims.first, claims.second));
  }
  return lines;
}

}  // namespace npud::sync
