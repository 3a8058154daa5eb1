#include "services/monitor/state/monitor_state.h"

#include <algorithm>

#include "common/npu/family.h"

namespace npud::monitor {
namespace {

constexpr int kEventsKept = 64;
constexpr int kNoticesKept = 16;

template <typename Entry>
Entry& Append(google::protobuf::RepeatedPtrField<Entry>& tail, int kept, Entry entry, Now now) {
  entry.set_number(tail.empty() ? 1 : tail.rbegin()->number() + 1);
  entry.set_time_ms(now.unix_ms);
  if (tail.size() >= kept) tail.DeleteSubrange(0, 1);
  return *tail.Add() = std::move(entry);
}

}  // namespace

bool MonitorState::Reached(Millis time) {
  if (time <= now.steady) return true;
  next_deadline = std::min(next_deadline, time);
  return false;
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
  return reset != nullptr && reset->phase() >= stored::Reset::ARMED &&
         reset->phase() < stored::Reset::VERIFYING;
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
