#include "services/sync/shadow/shadow.h"

#include "common/base/log.h"
#include "protos/hardware.rpc.h"
#include "services/sync/device_info/device_info.h"
#include "services/sync/shadow/differences.h"
#include "services/sync/device_info/isolation.h"

namespace npud::sync {
namespace {

// With the default heartbeat they are 5 s apart, so a difference counts after 15 s.
constexpr int kRoundsInHeartbeat = 60;
constexpr int kLastingRounds = 4;

}  // namespace

Shadow::Shadow(Loop& loop, const kube::Cache& device_info, rpc::Client& monitor, const View& view)
    : monitor_(monitor),
      view_(view),
      timer_(
          loop.Every(view.settings.kubernetes.heartbeat / kRoundsInHeartbeat, [this, &device_info] {
            if (!device_info.synced() || !device_info.status().ok()) return;
            Compare(device_info.Get() ? *device_info.Get() : Json());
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
      DeviceInfoData(view_, {view_.hardware.chips().begin(), view_.hardware.chips().end()}, 0);
  ours[kIsolatedKey] = IsolatedList(view_);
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
  const api::RecordedIsolation recorded = RecordedIsolation(view_.names, config_map);
  const std::set<int> listed(recorded.chips().begin(), recorded.chips().end());
  for (const int chip : std::exchange(isolated_upstream_, listed)) {
    if (listed.contains(chip)) continue;
    api::ReleaseRequest request;
    request.set_chip(chip);
    releases_[chip] =
        monitor_.Call(api::Monitor::kRelease, request, 10s, [this, chip](const auto& result) {
          if (absl::IsUnavailable(result.status())) isolated_upstream_.insert(chip);  // Try again.
        });
  }
}

}  // namespace npud::sync
