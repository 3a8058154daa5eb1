// All of the monitor's decisions, as a state machine that does no I/O and reads no clock.
//
//   model.OnEvent(now, event);                    // any number of inputs
//   Orders orders = model.Decide(now, holdings, cluster);
//   Publish(model.View()); Save(model.stored());   // then carry out the orders
//
// Decide must also be called by NextDeadline().
#pragma once

#include "services/monitor/faults/faults.h"
#include "services/monitor/faults/hang_detector.h"
#include "services/monitor/faults/policy_sources.h"
#include "services/monitor/faults/ports.h"
#include "services/monitor/faults/switch_faults.h"

namespace npud::monitor {

class Model {
 public:
  // `saved` is empty at the first start.
  Model(Options options, stored::Node saved, Now now);

  // The driver lists these chips, of which only the IDs are set.
  void OnChipsListed(const std::vector<api::Chip>& chips);
  // True if another chip was in that place before.
  bool OnDieId(int chip, const std::string& die_id);
  void OnDescribed(const api::Board& board, const api::Chip& description);
  // What keeps the chip from being given out, beyond its faults. Empty if nothing does.
  void OnDoubt(int chip, std::string doubt) {
    state_.observations.at(chip).doubt = std::move(doubt);
  }
  void OnDriverLost(std::string why) { state_.driver_lost = std::move(why); }

  // Draw one when a poll begins, and put it in the Reading.
  Ticket DrawTicket() { return ++state_.last_ticket; }
  bool WantsProbe(int chip) const { return state_.probed.contains(chip); }
  void OnReading(Now now, int chip, Reading reading);
  void OnEvent(Now now, const DriverEvent& event);
  void OnPorts(Now now, int chip, const Ports& ports);
  void OnActivity(Now now, int chip, const Activity& sample);
  void OnResetCallEnded(Now now, const std::string& token, const absl::Status& status);

  void OnPolicyTexts(Now now, const PolicyTexts& files, const api::FaultConfig* config_map);
  // Does nothing once isolation is known.
  void OnRecordedIsolation(Now now, const api::RecordedIsolation& recorded);
  absl::Status Isolate(Now now, const api::IsolateRequest& request);
  absl::Status Release(Now now, const api::ReleaseRequest& request);
  absl::Status SetPaused(Now now, bool paused);

  // The state as it was when ticket() was `ticket` has reached the disk. True if a reset was
  // waiting for that.
  bool OnSaved(Ticket ticket);

  // Each pointer is null while its publisher is not connected.
  Orders Decide(Now now, const api::Holdings* holdings, const api::ClusterState* cluster);
  Millis NextDeadline() const;

  // Empty once the first true list can be published.
  std::string WaitingFor() const;
  // Whether only the isolation may still be unknown.
  bool KnowsChips() const { return WaitingForChips().empty(); }
  // Means nothing while there is something to wait for.
  api::Hardware View() const;

  const stored::Node& stored() const { return state_.node; }
  Ticket ticket() const { return state_.last_ticket; }
  const MonitorState& state() const { return state_; }
  const std::map<std::string, std::string>& policy_errors() const { return sources_.errors(); }
  // Absent on a node whose switches are not watched.
  std::optional<SwitchFaults>& switches() { return switches_; }
  stored::Search& search() { return *state_.node.mutable_search(); }

 private:
  absl::StatusOr<stored::Chip*> SeenChip(int physical_id);
  std::string WaitingForChips() const;
  bool Ignores(Code code) const;
  void UpdateReadmission(stored::Chip& chip) const;

  MonitorState state_;
  PolicySources sources_;
  std::map<int, HangDetector> hang_detectors_;
  std::map<int, std::vector<int>> processes_;
  std::optional<int> board_source_;
  bool chips_changed_ = false;
  std::optional<SwitchFaults> switches_;
};

}  // namespace npud::monitor
