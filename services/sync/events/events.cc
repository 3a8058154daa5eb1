#include "services/sync/events/events.h"

#include <absl/time/time.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "common/npu/availability.h"
#include "services/sync/device_info/isolation.h"

namespace npud::sync {
namespace {

using Events = std::vector<kube::Event>;

// npud's own pod, as with upstream. Without its UID no `kubectl describe` would show the Event.
kube::Ref Reporter(const Settings& settings) {
  const auto& node = settings.node;
  if (node.pod_uid.empty()) return kube::NodeRef(node.name);
  return {kube::kPod, node.pod_namespace, node.pod_name, node.pod_uid};
}

std::string LocalTime(int64_t millis) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixMillis(millis), absl::LocalTimeZone());
}

kube::Event ReporterEvent(const NodeState& state, const api::Chip& chip,
                          const api::FaultEvent& fault) {
  const char* reason = std::array{"Recovery", "Occur", "Notice"}.at(fault.assertion());
  const std::string place =
      !state.traits().has_card_ids
          ? fmt::format("logicID:{}", chip.logic_id())
          : fmt::format("cardID:{}, deviceID:{}", chip.card_id(), chip.device_id());
  const kube::Ref about = Reporter(state.settings);
  return {.about = about,
          .name = fmt::format("{}.{}{}.{}", about.name, fault.time_ms(), chip.logic_id(),
                              fault.number()),
          .warning = fault.assertion() == api::FaultEvent::OCCURRED,
          .reason = reason,
          .action = std::string(LevelName(fault.level())),
          .message = fmt::format("device fault, nodeName:{}, assertion:{}, {}, faultCodes:{}, "
                                 "faultLevelName:{}, alarmRaisedTime:{}",
                                 state.settings.node.name, reason, place, fault.code(),
                                 LevelName(fault.level()), LocalTime(fault.time_ms())),
          .unix_millis = fault.time_ms(),
          .subject = fmt::format("{} {}", fault.chip(), fault.code())};
}

void AddHolderEvents(const NodeState& state, const api::FaultEvent& fault, Events& events) {
  if (fault.level() <= api::LEVEL_NOT_HANDLE) return;
  const bool recovered = fault.assertion() == api::FaultEvent::RECOVERED;
  std::set<std::string> told;
  for (const api::Holding& holding : state.holdings.holdings()) {
    if (!Holds(holding, fault.chip()) || holding.pod_uid().empty() ||
        holding.granted_ms() > fault.time_ms() || !told.insert(holding.pod_uid()).second) {
      continue;
    }
    events.push_back(
        {.about = {kube::kPod, holding.pod_namespace(), holding.pod_name(), holding.pod_uid()},
         .name = fmt::format("{}.{}.{}", holding.pod_name(), fault.time_ms(), fault.number()),
         .warning = !recovered,
         .reason = recovered ? "NPURecovered" : "NPUFault",
         .action = std::string(LevelName(fault.level())),
         .message = fmt::format("{} {} fault {} ({}) at {}", state.PublicChipName(fault.chip()),
                                recovered ? "recovered from" : "raised", fault.code(),
                                LevelName(fault.level()), kube::Time(fault.time_ms())),
         .unix_millis = fault.time_ms(),
         .subject = fmt::format("{} {}", fault.chip(), fault.code())});
  }
}

kube::Event OverflowEvent(const NodeState& state, const api::FaultEvent& next, uint64_t missed) {
  const std::string& node = state.settings.node.name;
  return {.about = kube::NodeRef(node),
          .name = fmt::format("{}.{}.missed", node, next.time_ms()),
          .warning = true,
          .reason = "FaultEventsAggregated",
          .action = "Aggregate",
          .message = "faults came and went too quickly for each to get an Event",
          .unix_millis = next.time_ms(),
          .count = static_cast<int64_t>(missed)};
}

kube::Event ReleaseEvent(const NodeState& state, const api::Notice& notice) {
  api::Chip released;
  released.set_physical_id(notice.chip());
  *released.mutable_escalations() = notice.released();
  return {.about = Reporter(state.settings),
          .reason = "EventReleaseUpgradeFault",
          .message = ReasonsJson(state, std::span(&released, 1))};
}

kube::Event ResetEvent(const NodeState& state, const api::Notice& notice) {
  const std::string& node = state.settings.node.name;
  const std::string chips = fmt::to_string(fmt::join(notice.reset_logic_ids(), ","));
  const std::string time = LocalTime(notice.time_ms());
  kube::Event event{.about = kube::NodeRef(node), .subject = chips};
  if (notice.kind() == api::Notice::RESET_STARTED) {
    const api::Chip* faulty = FindChip(state.hardware, notice.chip());
    event.reason = "HotResetStart";
    event.message = fmt::format(
        "hot reset start, nodeName:{}, ringDevs:{}, faultDev:{}, tokensLeft:{}, time:{}", node,
        chips, faulty ? faulty->logic_id() : -1, notice.resets_left(), time);
  } else if (notice.kind() == api::Notice::RESET_COMPLETED) {
    event.reason = "HotResetComplete";
    event.message =
        fmt::format("hot reset complete, nodeName:{}, devices:{}, time:{}", node, chips, time);
  } else {
    event.reason = "HotResetFailed";
    event.message = fmt::format("hot reset failed, nodeName:{}, devices:{}, time:{}, err:{}", node,
                                chips, time, notice.error());
  }
  event.warning = notice.kind() != api::Notice::RESET_COMPLETED;
  return event;
}

kube::Event NoticeEvent(const NodeState& state, const api::Notice& notice) {
  if (notice.kind() == api::Notice::RELEASED) return ReleaseEvent(state, notice);
  if (notice.kind() != api::Notice::POLICY_REFUSED) return ResetEvent(state, notice);
  return {.about = kube::NodeRef(state.settings.node.name),
          .warning = true,
          .reason = "FaultPolicyRefused",
          .message = "the last good fault policy stays in force: " + notice.error()};
}

// A finding stays the same one while its kind, chip and containers do.
std::string IdentityOf(const api::Finding& finding) {
  std::vector<std::string> ids;
  for (const api::RunningContainer& container : finding.containers()) ids.push_back(container.id());
  return fmt::format("{} {} {}", static_cast<int>(finding.kind()), finding.chip(), JoinSorted(ids));
}

void AddFindingEvents(const NodeState& state, const api::Finding& finding, bool cleared,
                      int64_t now_millis, Events& events) {
  const char* reason =
      std::array{"NPUMountedTwice", "NPUNotAllocated", "NPUOtherThanAllocated"}.at(finding.kind());
  std::map<std::string, kube::Ref> targets{{"", kube::NodeRef(state.settings.node.name)}};
  for (const api::RunningContainer& container : finding.containers()) {
    if (container.pod_uid().empty()) continue;
    targets[container.pod_uid()] = {kube::kPod, container.pod_namespace(), container.pod_name(),
                                    container.pod_uid()};
  }
  const std::string description = state.names.PublicDevices(finding.description());
  for (const auto& [uid, about] : targets) {
    events.push_back({.about = about,
                      .name = fmt::format("{}.{}.{:x}", about.name, now_millis,
                                          std::hash<std::string>()(IdentityOf(finding) + uid)),
                      .warning = !cleared,
                      .reason = cleared ? "NPUFindingCleared" : reason,
                      .action = "Detect",
                      .message = cleared ? "no longer so: " + description : description,
                      .unix_millis = now_millis,
                      .subject = fmt::format("{} {}", reason, finding.chip())});
  }
}

}  // namespace

Events AnnounceFaults(const NodeState& state, Announced& announced) {
  Events events;
  const auto& tail = state.hardware.events();
  // The numbers start again if the monitor has lost its state.
  if (!tail.empty() && tail.rbegin()->number() < announced.last_fault())
    announced.set_last_fault(0);
  for (const api::FaultEvent& fault : tail) {
    const uint64_t last = announced.last_fault();
    if (fault.number() <= last) continue;
    if (last > 0 && fault.number() > last + 1) {
      events.push_back(OverflowEvent(state, fault, fault.number() - last - 1));
    }
    announced.set_last_fault(fault.number());
    if (const api::Chip* chip = FindChip(state.hardware, fault.chip())) {
      events.push_back(ReporterEvent(state, *chip, fault));
      AddHolderEvents(state, fault, events);
    }
  }
  return events;
}

Events AnnounceNotices(const NodeState& state, Announced& announced) {
  Events events;
  const auto& tail = state.hardware.notices();
  if (tail.empty()) return events;
  const uint64_t newest = tail.rbegin()->number();
  const uint64_t last = newest < announced.last_notice() ? 0 : announced.last_notice();
  for (const api::Notice& notice : tail) {
    if (notice.number() <= last || notice.quiet()) continue;
    kube::Event& event = events.emplace_back(NoticeEvent(state, notice));
    event.name =
        fmt::format("{}.{}.notice.{}", event.about.name, notice.time_ms(), notice.number());
    event.action = event.reason;
    event.unix_millis = notice.time_ms();
  }
  announced.set_last_notice(newest);
  return events;
}

Events AnnounceFindings(const NodeState& state, const api::Findings& findings, int64_t now_millis,
                        Announced& announced) {
  std::map<std::string, api::Finding> before;
  for (const api::Finding& finding : announced.findings()) before[IdentityOf(finding)] = finding;
  announced.clear_findings();
  Events events;
  for (const api::Finding& finding : findings.findings()) {
    if (finding.kind() == api::Finding::PRIVILEGED) continue;
    *announced.add_findings() = finding;
    if (before.erase(IdentityOf(finding)) == 0) {
      AddFindingEvents(state, finding, /*cleared=*/false, now_millis, events);
    }
  }
  for (const auto& [identity, finding] : before) {
    // A clash that only gained or lost a container has not cleared.
    const bool goes_on = finding.kind() == api::Finding::MOUNTED_TWICE &&
                         std::ranges::any_of(findings.findings(), [&](const api::Finding& other) {
                           return other.kind() == finding.kind() && other.chip() == finding.chip();
                         });
    if (goes_on) continue;
    if (findings.starting()) {
      *announced.add_findings() = finding;
    } else {
      AddFindingEvents(state, finding, /*cleared=*/true, now_millis, events);
    }
  }
  return events;
}

}  // namespace npud::sync
