#include "services/monitor/engine/report.h"

#include <fmt/format.h>

#include "common/base/log.h"
#include "common/npu/availability.h"
#include "services/monitor/faults/faults.h"
#include "services/monitor/model/view.h"
#include "services/monitor/policy/policy_files.h"
#include "services/monitor/reset/reset_obstacles.h"

namespace npud::monitor {
namespace {

constexpr Counter kFaultEvents{"npud_fault_events_total", "Faults that occurred or recovered."};
constexpr Counter kResets{"npud_resets_total", "Hot resets that started, completed or failed."};
constexpr Gauge kLevel{"npud_chip_fault_level",
                       "The chip's level, from 0 (no fault) to 9 (isolated); unhealthy from 3."};
constexpr Gauge kNetworkLevel{"npud_chip_network_fault_level",
                              "The level of the chip's network; unhealthy from 2."};
constexpr Gauge kFaultSince{"npud_chip_fault_start_time_seconds",
                            "When each active or escalated fault began."};
constexpr Gauge kUnknown{"npud_chip_unknown", "1 if the driver does not tell the chip's state."};
constexpr Gauge kSwitchLevel{"npud_switch_fault_level", "The level of the node's switch chips."};
constexpr Gauge kDpuUp{"npud_dpu_up", "1 if the DPU's interface is up."};
constexpr Gauge kPolicyRefused{
    "npud_fault_policy_refused",
    "1 if the file's latest text is refused and an earlier one applies."};

template <typename Entries>
uint64_t LastNumber(const Entries& tail) {
  return tail.empty() ? 0 : tail.rbegin()->number();
}

void LogEvent(const api::FaultEvent& event) {
  const std::string_view level = LevelName(event.level());
  if (event.assertion() == api::FaultEvent::RECOVERED) {
    log::Info("chip {} has recovered from fault {}", event.chip(), event.code());
  } else if (event.level() == api::LEVEL_NOT_HANDLE) {
    log::Info("chip {} reports {} ({})", event.chip(), event.code(), level);
  } else {
    log::Warning("chip {} has fault {} ({})", event.chip(), event.code(), level);
  }
}

void ReportNotice(const api::Notice& notice, Metrics& metrics) {
  switch (notice.kind()) {
    case api::Notice::RELEASED:
      for (const api::Escalation& ended : notice.released()) {
        log::Info("chip {} is released from {} {}", notice.chip(), LevelName(ended.level()),
                  ended.code());
      }
      break;
    case api::Notice::RESET_STARTED:
      log::Warning("resetting the group of chip {}; {} resets left", notice.chip(),
                   notice.resets_left());
      metrics.Add(kResets, {{"stage", "started"}});
      break;
    case api::Notice::RESET_COMPLETED:
      log::Info("the reset has cured chip {}", notice.chip());
      metrics.Add(kResets, {{"stage", "completed"}});
      break;
    case api::Notice::RESET_FAILED:
      log::Error("the reset of chip {} failed: {}", notice.chip(), notice.error());
      metrics.Add(kResets, {{"stage", "failed"}});
      break;
    default:
      log::Error("keeping the last good fault policy: {}", notice.error());
  }
}

// Empty also during a reset or a pause, and for a chip that is known to be broken, which is asked
// nothing more. None of those is a cause for this alarm.
std::string Alarm(const Model& model, const stored::Chip& chip) {
  const MonitorState& state = model.state();
  if (!chip.seen() || IsKnownBroken(state, IdOf(chip)) || state.ResetOf(IdOf(chip)) != nullptr ||
      model.stored().paused() || !model.WaitingFor().empty()) {
    return "";
  }
  return WhyUnknown(state, IdOf(chip));
}

}  // namespace

Reporter::Reporter(const stored::Node& loaded)
    : last_event_(LastNumber(loaded.events())), last_notice_(LastNumber(loaded.notices())) {}

void Reporter::Report(const Model& model, Metrics& metrics) {
  const stored::Node& node = model.stored();
  for (const api::FaultEvent& event : node.events()) {
    if (event.number() > last_event_) LogEvent(event);
  }
  if (const uint64_t last = LastNumber(node.events()); last > last_event_) {
    metrics.Add(kFaultEvents, {}, static_cast<double>(last - std::exchange(last_event_, last)));
  }
  for (const api::Notice& notice : node.notices()) {
    if (notice.number() > last_notice_) ReportNotice(notice, metrics);
  }
  last_notice_ = LastNumber(node.notices());
  ReportEscalations(node);
  ReportUnknownChips(model);
  const auto before = std::exchange(blocked_resets_, BlockedResets(model.state()));
  for (const std::string& blocked : blocked_resets_) {
    if (!before.contains(blocked)) log::Warning("{}", blocked);
  }
}

// Also those from before a restart, since nothing else in the log would say why the chip is out.
void Reporter::ReportEscalations(const stored::Node& node) {
  auto before = std::exchange(escalated_, {});
  for (const stored::Chip& chip : node.chips()) {
    for (const stored::Track& track : chip.tracks()) {
      const api::Level level = std::max(track.by_duration().level(), track.by_frequency().level());
      if (level == api::LEVEL_NORMAL) continue;
      const std::pair key(IdOf(chip), track.code());
      escalated_[key] = level;
      if (before[key] == level) continue;
      log::Warning("fault {:X} of chip {} has escalated to {}; see npud explain", track.code(),
                   IdOf(chip), LevelName(level));
    }
  }
}

void Reporter::ReportUnknownChips(const Model& model) {
  for (const stored::Chip& chip : model.stored().chips()) {
    if (const std::string why = Alarm(model, chip); why.empty()) {
      if (unknown_.erase(IdOf(chip)) > 0 && !model.stored().paused())
        log::Info("chip {} answers again", IdOf(chip));
    } else if (unknown_.insert(IdOf(chip)).second) {
      log::Warning("chip {} goes to no new pod, as its state is unknown: {}", IdOf(chip), why);
    }
  }
}

void CollectGauges(const Model& model, const api::Hardware& published, Metrics& scrape) {
  for (const api::Chip& chip : published.chips()) {
    const std::string id = std::to_string(chip.physical_id());
    scrape.Set(kLevel, {{"chip", id}}, chip.level());
    scrape.Set(kNetworkLevel, {{"chip", id}}, chip.network_level());
    for (const api::Fault& fault : chip.faults()) {
      scrape.Set(
          kFaultSince,
          {{"chip", id}, {"code", fault.code()}, {"level", std::string(LevelName(fault.level()))}},
          static_cast<double>(fault.since_ms()) / 1000);
    }
  }
  for (const stored::Chip& chip : model.stored().chips()) {
    if (!chip.seen()) continue;
    scrape.Set(kUnknown, {{"chip", std::to_string(IdOf(chip))}},
               Alarm(model, chip).empty() ? 0 : 1);
  }
  if (published.has_switches()) scrape.Set(kSwitchLevel, {}, published.switches().level());
  for (const api::Dpus::Interface& dpu : published.dpus().interfaces()) {
    scrape.Set(kDpuUp, {{"interface", dpu.name()}}, dpu.state() == "up" ? 1 : 0);
  }
  for (const char* file : kPolicyFiles) {
    scrape.Set(kPolicyRefused, {{"file", file}}, model.policy_errors().contains(file) ? 1 : 0);
  }
}

std::string DescribeUnknownChips(const Model& model) {
  std::vector<int> chips;
  std::string first;
  for (const stored::Chip& chip : model.stored().chips()) {
    const std::string why = Alarm(model, chip);
    if (!why.empty()) chips.push_back(IdOf(chip));
    if (first.empty()) first = why;
  }
  if (chips.empty()) return "";
  return fmt::format("the state of chip {} is unknown: {}", fmt::join(chips, ", "), first);
}

}  // namespace npud::monitor
