// Everything that the monitor's decisions read and write. They do no I/O and read no clock: what
// they want done is left in `orders`.
#pragma once

#include <functional>
#include <limits>
#include <map>
#include <set>

#include "common/settings/settings.h"
#include "protos/cluster.pb.h"
#include "protos/holdings.pb.h"
#include "services/monitor/policy/policy.h"
#include "services/monitor/state/timeline.h"

namespace npud::monitor {

inline constexpr Millis kNever = std::numeric_limits<Millis>::max();

// Events, polls and the phases of resets draw tickets from one counter, which tells whether a
// poll's answer is older than something that has happened since.
using Ticket = uint64_t;

struct Options {
  Duration poll_period = 5s;
  Duration link_down_timeout = 30s;
  bool auto_stowing = true;
  HotReset hot_reset = HotReset::kNone;
  Duration settle_time = 60s;
  Duration boot_timeout = 180s;
  Duration third_party_delay = 300s;
  std::function<std::string()> make_token;
};

// What a reset needs to know beyond faults.
struct ResetProbe {
  // Absent if the query failed.
  std::optional<size_t> processes;
  bool booted = false;
  // Such as "process 1234 (python)".
  std::string process_names;
};

// One poll of one chip.
struct Reading {
  // Drawn when the poll began.
  Ticket ticket = 0;
  // Why the faults could not be read. The next three fields mean nothing then.
  std::string failure;
  bool dropped = false;
  unsigned health = 0;
  std::vector<Code> codes;
  std::optional<ResetProbe> probe;

  bool unwell() const { return failure.empty() && (dropped || health != 0); }
};

// What this process has seen of a chip that the driver lists. Not saved.
struct ChipObservation {
  std::optional<Reading> reading;
  // Faults have been read since the start, or since the last reset.
  bool faults_known = false;
  // Polls from before the end of a reset say nothing about the chip as it is now.
  Ticket stale_before = 0;
  // What else about the chip is not known, so that it must not be given out.
  std::string doubt;
  // The chip has told its die ID, so its saved history is known to be its own.
  bool identified = false;
};

// The phases of a reset, by what they allow.
bool CanBeCalledOff(const stored::Reset& reset);
bool CallHasReturned(const stored::Reset& reset);

struct ResetCall {
  std::string token;
  stored::Reset::Means means;
  // The one that the call names, and all that it takes down.
  int chip;
  std::vector<int> group;
};

struct Orders {
  std::set<int> polls;
  // Chips whose link or ports hccn_tool should be asked about.
  std::set<int> port_checks;
  std::vector<ResetCall> calls;
};

struct MonitorState {
  Options options;
  Policy policy;
  stored::Node node;
  std::map<int, ChipObservation> observations;
  // Why this process can no longer use the driver. Empty while it can.
  std::string driver_lost;

  // Null while their publishers are not connected.
  const api::Holdings* holdings = nullptr;
  const api::ClusterState* cluster = nullptr;

  Now now{};
  Ticket last_ticket = 0;
  // The state on disk is at least as new as this ticket.
  Ticket saved_ticket = 0;
  Millis next_probe_at = 0;
  std::set<int> probed;
  // By chip: no reset is begun before this.
  std::map<int, Millis> resets_paused_until;
  Orders orders;

  Millis In(Duration delay) const { return now.steady + delay.count(); }
  bool Reached(Millis time) const { return time <= now.steady; }
  // The first of the times that is still to come, or kNever.
  Millis FirstAhead(std::initializer_list<Millis> times) const;

  // Null if there is none.
  stored::Chip* FindChip(int physical_id);
  const stored::Chip* FindChip(int physical_id) const;
  const Reading* ReadingOf(int chip) const;
  const stored::Reset* ResetOf(int chip) const;
  bool FaultsKnown(int chip) const {
    return observations.contains(chip) && observations.at(chip).faults_known;
  }
  // A reset is under way, during which the driver's word on the chip is worthless.
  bool MayBeDown(int chip) const;
  bool HasUnifiedBus() const;
  // Why no chip can be asked, because of a pause or a lost driver. Empty otherwise.
  std::string WhyNoDriver() const;

  // These number the entry, and keep only the newest.
  void Record(api::FaultEvent event);
  api::Notice& Note(api::Notice::Kind kind, int chip);
};

inline int IdOf(const stored::Chip& chip) { return chip.description().physical_id(); }

template <typename Message>
void EraseIf(google::protobuf::RepeatedPtrField<Message>& items, const auto& doomed) {
  for (int i = items.size() - 1; i >= 0; --i) {
    if (doomed(items[i])) items.DeleteSubrange(i, 1);
  }
}

}  // namespace npud::monitor
