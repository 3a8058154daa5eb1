#include "services/sync/shadow/shadow.h"

#include "common/base/log.h"
#include "services/sync/device_info/device_info.h"
#include "services/sync/device_info/isolation.h"
#include "services/sync/shadow/differences.h"

namespace npud::sync {
namespace {

// With the default heartbeat, comparisons are 5 s apart, so a difference counts after 15 s.
constexpr int kRoundsInHeartbeat = 60;
constexpr int kLastingRounds = 4;

}  // namespace

Shadow::Shadow(Loop& loop, const kube::Informer& device_info, rpc::Client& monitor,
               const NodeState& state)
    : state_(state),
      releases_(loop, monitor, kIsolatedKey, [] {}),
      timer_(loop.Every(state.settings.kubernetes.heartbeat / kRoundsInHeartbeat,
                        [this, &device_info] {
                          if (!device_info.synced() || !device_info.status().ok()) return;
                          Compare(device_info.Get());
                        })) {}

std::vector<std::string> Shadow::differences() const {
  std::vector<std::string> lasting;
  for (const auto& [line, rounds] : rounds_) {
    if (rounds >= kLastingRounds) lasting.push_back(line);
  }
  return lasting;
}

void Shadow::Compare(const Json& config_map) {
  FollowReleases(config_map);
  JsonObject ours =
      DeviceInfoData(state_, {state_.hardware.chips().begin(), state_.hardware.chips().end()}, 0);
  ours[kIsolatedKey] = IsolatedList(state_);
  const std::set<std::string> lines = Differences(ours, At(config_map, "data"));
  std::erase_if(rounds_, [&](const auto& old) {
    const bool ended = !lines.contains(old.first);
    if (ended && old.second >= kLastingRounds) log::Info("no longer differs: {}", old.first);
    return ended;
  });
  for (const std::string& line : lines) {
    if (++rounds_[line] == kLastingRounds) log::Warning("differs from upstream: {}", line);
  }
}

// A release is an operator's decision, and holds for both. An isolation is upstream's own verdict,
// which npud must reach by itself for the comparison to mean anything.
void Shadow::FollowReleases(const Json& config_map) {
  if (!At(config_map, "data", kIsolatedKey).is_string()) return;
  const api::RecordedIsolation recorded = RecordedIsolation(state_.names, config_map);
  std::erase_if(once_isolated_, [&](int chip) { return !FindChip(state_.hardware, chip); });
  once_isolated_.insert(recorded.chips().begin(), recorded.chips().end());
  std::set<Edit> released;
  for (const int chip : once_isolated_) {
    if (std::ranges::count(recorded.chips(), chip) == 0) released.insert({chip});
  }
  releases_.Update(released);
}

}  // namespace npud::sync
