#include "services/monitor/faults/faults.h"

#include <algorithm>

namespace npud::monitor {
namespace {

using stored::Chip;
using stored::Track;

// Twice what the driver can list, so that only a flood of bogus events reaches it.
constexpr int kMostTracks = 256;
constexpr Duration kEchoWindow = 5s;

Track* FindTrack(Chip& chip, Code code) {
  const auto found = std::ranges::find(*chip.mutable_tracks(), code, &Track::code);
  return found == chip.mutable_tracks()->end() ? nullptr : &*found;
}

void Record(MonitorState& state, const Chip& chip, const Track& track,
            api::FaultEvent::Assertion assertion) {
  api::FaultEvent event;
  event.set_chip(IdOf(chip));
  event.set_code(state.policy.chip_levels.Spell(track.code()));
  event.set_level(OwnLevel(state.policy, track));
  event.set_assertion(assertion);
  state.Record(std::move(event));
}

void Escalate(const MonitorState& state, const Track& track, api::Escalation::Cause cause,
              api::Level level, api::Escalation& escalation) {
  if (escalation.code().empty()) escalation.set_since_ms(state.now.unix_ms);
  escalation.set_code(state.policy.chip_levels.Spell(track.code()));
  escalation.set_cause(cause);
  escalation.set_level(level);
}

// Takes over what a `release_...` accessor gave up.
void NoteRelease(MonitorState& state, const Chip& chip, api::Escalation* ended) {
  state.Note(api::Notice::RELEASED, IdOf(chip)).mutable_released()->AddAllocated(ended);
}

void ForgetOldCounts(const MonitorState& state, const FrequencyRule* rule, Track& track) {
  auto& times = *track.mutable_counted_at();
  const Millis oldest = rule ? state.In(-rule->window) : kNever;
  times.erase(times.begin(), std::ranges::upper_bound(times, oldest));
}

void Count(const MonitorState& state, Track& track) {
  const FrequencyRule* rule = state.policy.escalations.FrequencyOf(track.code());
  if (!rule) return;
  ForgetOldCounts(state, rule, track);
  track.add_counted_at(state.now.steady);
  if (track.counted_at_size() < rule->times) return;
  track.clear_counted_at();
  Escalate(state, track, api::Escalation::FREQUENCY, rule->level, *track.mutable_by_frequency());
}

void Occur(MonitorState& state, Chip& chip, Track& track, api::FaultEvent::Assertion assertion) {
  Record(state, chip, track, assertion);
  if (track.code() == kMemoryFault) chip.set_memory_fault_at(state.now.steady);
  if (!DurationRuleOf(state, track.code())) Count(state, track);  // else only timeouts count
}

// Where a memory fault is given time to heal, the faults that it causes must not cut that short.
bool HeldAsEcho(MonitorState& state, const Chip& chip, Track& track) {
  if (!track.has_held_until()) {
    if (track.active() || std::ranges::count(kEchoesOfMemoryFault, track.code()) == 0) return false;
    if (!state.policy.escalations.DurationOf(kMemoryFault)) return false;
    track.set_held_until(state.In(kEchoWindow));
  }
  if (track.held_until() != kNever && chip.has_memory_fault_at() &&
      chip.memory_fault_at() >= track.held_until() - 2 * kEchoWindow.count()) {
    track.set_held_until(kNever);
  }
  return !state.Reached(track.held_until());
}

// Brings `active` into line with the reasons for which the code can be present.
void Reconcile(MonitorState& state, Chip& chip, Track& track) {
  if (track.has_one_off_until() && state.Reached(track.one_off_until()))
    track.clear_one_off_until();
  const bool lasting = track.reported() || track.inferred();
  const bool present = lasting || track.has_one_off_until();
  const bool active = present && !HeldAsEcho(state, chip, track);
  if (active || !present) track.clear_held_until();
  if (active == track.active()) return;
  track.set_active(active);
  track.set_changed_at(state.now.steady);
  track.set_timed_out(false);
  if (!active) return;
  track.set_since_ms(state.now.unix_ms);
  Occur(state, chip, track, lasting ? api::FaultEvent::OCCURRED : api::FaultEvent::ONE_OFF);
}

// A one-off ends without a word, but a lasting fault's end is an event.
void SetPresence(MonitorState& state, Chip& chip, Track& track, bool reported, bool inferred) {
  const bool ends =
      track.active() && (track.reported() || track.inferred()) && !reported && !inferred;
  if (ends) Record(state, chip, track, api::FaultEvent::RECOVERED);
  if (!reported) track.set_recovering(false);
  track.set_reported(reported);
  track.set_inferred(inferred);
  Reconcile(state, chip, track);
}

uint32_t EventsExpected(const MonitorState& state, const Track& track) {
  return state.now.steady < track.event_expected_until() ? track.events_expected() : 0;
}

void ApplyOccurrence(MonitorState& state, Chip& chip, Track& track) {
  if (EventsExpected(state, track) > 0) {
    // Counted already, unless the expected event was lost and this is another. A poll tells.
    track.set_events_expected(track.events_expected() - 1);
    track.set_recovering(false);
    state.orders.polls.insert(IdOf(chip));
    return;
  }
  if (track.recovering()) SetPresence(state, chip, track, false, track.inferred());
  SetPresence(state, chip, track, true, track.inferred());
}

void ApplyOneOff(MonitorState& state, Chip& chip, Track& track) {
  if (track.active()) Occur(state, chip, track, api::FaultEvent::ONE_OFF);
  track.set_one_off_until(state.In(state.options.poll_period));
  Reconcile(state, chip, track);
}

// Whether a poll that does not list the code may be believed. It may have begun before the event,
// and a driver may send the event a moment before it lists the code.
bool MayClear(const MonitorState& state, const Track& track, const Reading& reading) {
  if (reading.ticket < track.event_ticket()) return false;
  return track.recovering() || track.event_ticket() == 0 ||
         state.In(-state.options.poll_period) >= track.changed_at();
}

// When the track's rules act next; kNever for each that has nothing to wait for.
struct RuleTimes {
  Millis timeout = kNever;
  Millis duration_release = kNever;
  Millis frequency_release = kNever;
};

RuleTimes RuleTimesOf(const MonitorState& state, const Track& track) {
  const auto after = [&](Duration wait) { return track.changed_at() + wait.count(); };
  const std::optional<DurationRule> duration = DurationRuleOf(state, track.code());
  const FrequencyRule* frequency = state.policy.escalations.FrequencyOf(track.code());
  RuleTimes times;
  if (track.active()) {
    if (duration && !track.timed_out()) times.timeout = after(duration->timeout);
    return times;
  }
  if (track.has_by_duration())
    times.duration_release = duration ? after(duration->recover_after) : 0;
  if (track.has_by_frequency() && frequency && frequency->release_after) {
    times.frequency_release = after(*frequency->release_after);
  }
  return times;
}

void RunTimers(MonitorState& state, const Chip& chip, Track& track) {
  const RuleTimes times = RuleTimesOf(state, track);
  if (state.Reached(times.timeout)) {
    track.set_timed_out(true);
    Escalate(state, track, api::Escalation::DURATION, DurationRuleOf(state, track.code())->level,
             *track.mutable_by_duration());
    Count(state, track);
  }
  if (state.Reached(times.duration_release)) NoteRelease(state, chip, track.release_by_duration());
  ForgetOldCounts(state, state.policy.escalations.FrequencyOf(track.code()), track);
  if (state.Reached(times.frequency_release))
    NoteRelease(state, chip, track.release_by_frequency());
}

}  // namespace

api::Level OwnLevel(const Policy& policy, const Track& track) {
  return policy.chip_levels.LevelOf(
      track.code(), track.has_severity() ? std::optional(track.severity()) : std::nullopt);
}

std::optional<DurationRule> DurationRuleOf(const MonitorState& state, Code code) {
  const DurationRule* listed = state.policy.escalations.DurationOf(code);
  if (code != kLinkDown) return listed ? std::optional(*listed) : std::nullopt;
  DurationRule rule = listed ? *listed : DurationRule{code, 1h, 60s, api::LEVEL_PRE_SEPARATE};
  rule.timeout = std::min(rule.timeout, state.options.link_down_timeout);
  return rule;
}

Track& TrackOf(Chip& chip, Code code) {
  if (Track* track = FindTrack(chip, code)) return *track;
  Track& track = *chip.add_tracks();
  track.set_code(code);
  return track;
}

bool IsActive(const Chip& chip, Code code) {
  const auto track = std::ranges::find(chip.tracks(), code, &Track::code);
  return track != chip.tracks().end() && track->active();
}

void ApplyEvent(MonitorState& state, Chip& chip, const DriverEvent& event) {
  const bool recovery = event.assertion == api::FaultEvent::RECOVERED;
  const bool full = chip.tracks_size() >= kMostTracks;
  if (recovery || full) state.orders.polls.insert(IdOf(chip));
  if ((recovery || full) && !FindTrack(chip, event.code)) return;

  Track& track = TrackOf(chip, event.code);
  track.set_event_ticket(++state.last_ticket);
  if (recovery) {
    track.set_recovering(track.reported());
    return;
  }
  track.set_severity(event.severity);
  if (event.assertion == api::FaultEvent::ONE_OFF) {
    ApplyOneOff(state, chip, track);
  } else {
    ApplyOccurrence(state, chip, track);
  }
}

void ApplyReading(MonitorState& state, Chip& chip, const Reading& reading, bool first) {
  for (const Code code : reading.dropped ? std::vector{kCardDropped} : reading.codes) {
    Track& track = TrackOf(chip, code);
    // The list has no severities, but the chip's health is the worst of them.
    if (!reading.dropped && reading.health <= kMinorSeverity && !track.has_severity()) {
      track.set_severity(reading.health);
    }
    if (track.reported()) continue;
    track.set_events_expected(EventsExpected(state, track) + 1);
    track.set_event_expected_until(state.In(state.options.poll_period));
    SetPresence(state, chip, track, true, track.inferred());
  }
  if (reading.dropped) return;  // its list cannot be read
  for (Track& track : *chip.mutable_tracks()) {
    if (!track.reported() || std::ranges::count(reading.codes, track.code()) > 0) continue;
    if ((first && reading.ticket > track.event_ticket()) || MayClear(state, track, reading)) {
      SetPresence(state, chip, track, false, track.inferred());
    }
  }
}

bool HasLostHeartbeat(const Chip& chip, const Reading& reading) {
  const auto is_not_critical = [&](Code code) {
    const auto track = std::ranges::find(chip.tracks(), code, &Track::code);
    if (track != chip.tracks().end() && track->has_severity())
      return track->severity() < kCriticalSeverity;
    // An operator's policy may play a critical code down. The built-in one never does.
    static const ChipLevels built_in = BuiltInPolicy().chip_levels;
    return built_in.LevelOf(code) < api::LEVEL_RESTART_REQUEST;
  };
  return reading.health == kCriticalSeverity && std::ranges::all_of(reading.codes, is_not_critical);
}

void Infer(MonitorState& state, Chip& chip, Code code, bool present) {
  if (!present && !FindTrack(chip, code)) return;
  Track& track = TrackOf(chip, code);
  SetPresence(state, chip, track, track.reported(), present);
}

void AdvanceFaults(MonitorState& state, Chip& chip) {
  // What was true before a restart or a reset must not time out or be released unseen.
  const bool current = state.FaultsKnown(IdOf(chip));
  for (Track& track : *chip.mutable_tracks()) {
    Reconcile(state, chip, track);
    if (current) RunTimers(state, chip, track);
  }
  EraseIf(*chip.mutable_tracks(), [&](const Track& track) {
    return !track.active() && !track.has_held_until() && track.counted_at().empty() &&
           !track.has_by_duration() && !track.has_by_frequency() &&
           EventsExpected(state, track) == 0;
  });
}

Millis NextFaultDeadline(const MonitorState& state, const Chip& chip) {
  Millis next = kNever;
  for (const Track& track : chip.tracks()) {
    const RuleTimes times = RuleTimesOf(state, track);
    next = state.FirstAhead({next, track.one_off_until(), track.held_until(), times.timeout,
                             times.duration_release, times.frequency_release});
  }
  return next;
}

void RejudgeEscalations(MonitorState& state, Chip& chip) {
  for (Track& track : *chip.mutable_tracks()) {
    if (track.has_by_frequency()) {
      if (const FrequencyRule* rule = state.policy.escalations.FrequencyOf(track.code())) {
        track.mutable_by_frequency()->set_level(rule->level);
      } else {
        NoteRelease(state, chip, track.release_by_frequency());
      }
    }
    if (!track.has_by_duration()) continue;
    if (const std::optional<DurationRule> rule = DurationRuleOf(state, track.code())) {
      track.mutable_by_duration()->set_level(rule->level);
    } else {
      NoteRelease(state, chip, track.release_by_duration());
    }
  }
}

void ReleaseIsolation(MonitorState& state, Chip& chip) {
  if (chip.has_isolation()) NoteRelease(state, chip, chip.release_isolation());
  for (Track& track : *chip.mutable_tracks()) {
    if (track.by_frequency().level() != api::LEVEL_MANUALLY_SEPARATE) continue;
    track.clear_counted_at();
    NoteRelease(state, chip, track.release_by_frequency());
  }
}

api::Level LevelOf(const Policy& policy, const Track& track) {
  return std::max({track.active() ? OwnLevel(policy, track) : api::LEVEL_NORMAL,
                   track.by_duration().level(), track.by_frequency().level()});
}

Levels LevelsOf(const Policy& policy, const Chip& chip) {
  Levels levels{.health = chip.isolation().level()};
  for (const Track& track : chip.tracks()) {
    api::Level& worst = IsNetworkCode(track.code()) ? levels.network : levels.health;
    worst = std::max(worst, LevelOf(policy, track));
  }
  return levels;
}

bool IsKnownBroken(const MonitorState& state, int chip) {
  const Reading* reading = state.ReadingOf(chip);
  return reading != nullptr && reading->unwell() &&
         LevelsOf(state.policy, *state.FindChip(chip)).unhealthy();
}

}  // namespace npud::monitor
