#include "services/monitor/state/monitor_state.h"

#include <algorithm>

#include "common/npu/family.h"

namespace npud::monitor {
namespace {

using stored::Reset;

constexpr int kEventsKept = 64;
constexpr int kNoticesKept = 16;

template <typename Entry>
Entry& Append(google::protobuf::RepeatedPtrField<Entry>& tail, int kept, Entry entry, Now now) {
  entry.set_number(tail.empty() ? 1 : tail.rbegin()->number() + 1);
  entry.set_time_ms(now.unix_ms);
  if (tail.size() >= kept) tail.DeleteSubrange(0, 1);
  return *tail.Add() = std::move(entry);
}

bool IsIn(const Reset& reset, std::initializer_list<Reset::Phase> phases) {
  return std::ranges::count(phases, reset.phase()) > 0;
}

}  // namespace

bool CanBeCalledOff(const Reset& reset) {
  return IsIn(reset, {Reset::SETTLING, Reset::ANNOUNCING, Reset::STOPPING, Reset::HEALING,
                      Reset::CONFIRMING, Reset::ARMED});
}

bool CallHasReturned(const Reset& reset) {
  return IsIn(reset,
              {Reset::BOOTING, Reset::AWAITING_THIRD_PARTY, Reset::VERIFYING, Reset::RESTING});
}

Millis MonitorState::FirstAhead(std::initializer_list<Millis> times) const {
  Millis first = kNever;
  for (const Millis time : times) {
    if (!Reached(time)) first = std::min(first, time);
  }
  return first;
}

stored::Chip* MonitorState::FindChip(int physical_id) {
  const auto found = std::ranges::find(*node.mutable_chips(), physical_id, IdOf);
  return found == node.mutable_chips()->end() ? nullptr : &*found;
}

const stored::Chip* MonitorState::FindChip(int physical_id) const {
  const auto found = std::ranges::find(node.chips(), physical_id, IdOf);
  return found == node.chips().end() ? nullptr : &*found;
}

const Reading* MonitorState::ReadingOf(int chip) const {
  const auto observation = observations.find(chip);
  return observation != observations.end() && observation->second.reading
             ? &*observation->second.reading
             : nullptr;
}

const stored::Reset* MonitorState::ResetOf(int chip) const {
  for (const stored::Reset& reset : node.resets()) {
    if (std::ranges::count(reset.chips(), chip) > 0) return &reset;
  }
  return nullptr;
}

bool MonitorState::MayBeDown(int chip) const {
  const stored::Reset* reset = ResetOf(chip);
  return reset != nullptr &&
         IsIn(*reset, {Reset::ARMED, Reset::CALLING, Reset::BOOTING, Reset::AWAITING_THIRD_PARTY});
}

bool MonitorState::HasUnifiedBus() const {
  return node.board().family() != api::FAMILY_UNKNOWN &&
         TraitsOf(node.board().family()).unified_bus;
}

std::string MonitorState::WhyNoDriver() const {
  return node.paused() ? "npud is paused" : driver_lost;
}

void MonitorState::Record(api::FaultEvent event) {
  Append(*node.mutable_events(), kEventsKept, std::move(event), now);
}

api::Notice& MonitorState::Note(api::Notice::Kind kind, int chip) {
  api::Notice& notice = Append(*node.mutable_notices(), kNoticesKept, {}, now);
  notice.set_kind(kind);
  notice.set_chip(chip);
  return notice;
}

}  // namespace npud::monitor
