#include "services/monitor/faults/switch_faults.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace npud::monitor {
namespace {

constexpr uint32_t kNoSubtype = 0xFFFFFFFF;
constexpr uint32_t kWholeChip = 0xFFFF;
constexpr uint32_t kPeerL2 = 2;
// With this many of its uplinks faulty, a switch chip is cut off.
constexpr size_t kUplinksOfOneChip = 16;
constexpr size_t kMostFaults = 1024;

std::string CodeOf(const SwitchEvent::Identity& fault) {
  constexpr std::array kPeers = {"cpu", "npu", "L2"};
  const bool has_peer = fault.port != kWholeChip && fault.peer_device < kPeers.size();
  return fmt::format("[0x{:08x},{},{},na]", fault.type,
                     fault.subtype == kNoSubtype ? "na" : std::to_string(fault.subtype),
                     has_peer ? kPeers.at(fault.peer_device) : "na");
}

}  // namespace

void SwitchFaults::Apply(const SwitchEvent& event, Now now) {
  if (event.recovered) {
    active_.erase(event.identity);
  } else if (active_.size() < kMostFaults) {
    active_.try_emplace(event.identity, Active{event.severity, now.unix_ms});
  }
}

void SwitchFaults::Replace(const std::vector<SwitchEvent>& active, Now now) {
  std::erase_if(active_, [&](const auto& held) {
    return std::ranges::count(active, held.first, &SwitchEvent::identity) == 0;
  });
  for (const SwitchEvent& event : active) Apply(event, now);
}

api::Switches SwitchFaults::View(const Policy& policy) const {
  api::Switches view;
  std::map<uint32_t, std::set<uint32_t>> faulty_uplinks;
  for (const auto& [identity, active] : active_) {
    const std::string code = CodeOf(identity);
    const api::Level level = policy.SwitchLevelOf(code);
    if (level == api::LEVEL_NORMAL) continue;
    api::SwitchFault& fault = *view.add_faults();
    fault.set_code(code);
    fault.set_level(level);
    fault.set_since_ms(active.since_ms);
    fault.set_event_type(identity.type);
    fault.set_peer_device(identity.peer_device);
    fault.set_peer_id(identity.peer_id);
    fault.set_switch_chip(identity.chip);
    fault.set_port(identity.port);
    fault.set_severity(active.severity);
    view.set_level(std::max(view.level(), level));
    if (identity.peer_device != kPeerL2 || identity.port == kWholeChip) continue;
    std::set<uint32_t>& ports = faulty_uplinks[identity.chip];
    ports.insert(identity.port);
    if (ports.size() >= kUplinksOfOneChip) view.set_level(api::LEVEL_SEPARATE);
  }
  return view;
}

}  // namespace npud::monitor
