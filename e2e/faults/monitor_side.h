// The monitor's real model in the simulation, with a driver and a disk that take their time.
#pragma once

#include <optional>

#include "common/npu/availability.h"
#include "e2e/faults/truth.h"

namespace npud::simulation {

class MonitorSide {
 public:
  explicit MonitorSide(Truth& truth) : truth_(truth) {}

  bool alive() const { return model_.has_value(); }
  // Nothing while it is dead or waits.
  const std::optional<api::Hardware>& published() const { return published_; }
  bool Resetting(int chip) const {
    return (alive() && model_->state().ResetOf(chip) != nullptr) || !disk_.resets().empty();
  }

  void Start() {
    if (alive()) return;
    started_blank_ = !disk_.isolation_known();
    timeline_.emplace(disk_.anchor(), truth_.clocks);
    model_.emplace(
        monitor::Options{.hot_reset = truth_.settings.faults.hot_reset,
                         .make_token = [this] { return std::to_string(truth_.random()); }},
        disk_, now());
    for (TrueChip& chip : truth_.chips) chip.old_codes = chip.codes;
    truth_.events.clear();
    if (truth_.bug == Bug::kStartsWithoutTheConfigMap) model_->OnRecordedIsolation(now(), {});
    std::vector<api::Chip> chips;
    chips.reserve(kChips);
    for (int id = 0; id < kChips; ++id) chips.push_back(Describe(id));
    model_->OnChipsListed(chips);
    Decide();
  }

  void Crash() {
    model_.reset();
    published_.reset();
    holdings_.reset();
    cluster_.reset();
    unsaved_.reset();
    polls_ = {};
    calls_.clear();
    isolating_.clear();
  }

  // Then only what the ConfigMap records is left.
  void LoseDisk() {
    if (alive() || !disk_.resets().empty()) return;
    disk_.Clear();
    for (int id = 0; id < kChips; ++id) {
      TrueChip& chip = truth_.chips.at(id);
      chip.isolated &= std::ranges::count(truth_.cluster.recorded_isolation().chips(), id) > 0;
      ++chip.countable;
    }
    ++(*truth_.tally)["lost state files"];
  }

  void Hear(std::optional<api::Holdings> holdings) {
    if (!alive()) return;
    holdings_ = std::move(holdings);
    Decide();
  }

  void HearCluster() {
    if (!alive()) return;
    cluster_ = truth_.cluster;
    model_->OnPolicyTexts(now(), {}, &cluster_->fault_config());
    model_->OnRecordedIsolation(now(), cluster_->recorded_isolation());
    Decide();
  }

  void DeliverEvent() {
    if (!alive() || truth_.events.empty()) return;
    model_->OnEvent(now(), truth_.events.front());
    truth_.events.pop_front();
    Decide();
  }

  void BeginPoll(int id) {
    if (!alive()) return;
    Poll& poll = polls_.at(id);
    poll.again = poll.ticket != 0;
    if (!poll.again) poll = {model_->DrawTicket(), model_->WantsProbe(id)};
  }

  // A poll reads the chip in one step, and its answer arrives in a later one.
  void AdvancePoll(int id) {
    Poll& poll = polls_.at(id);
    if (poll.ticket == 0) return;
    if (!poll.reading) {
      poll.reading = Read(id, poll);
      return;
    }
    api::Board board;
    board.set_family(truth_.family);
    if (poll.reading->failure.empty()) model_->OnDescribed(board, Describe(id));
    model_->OnReading(now(), id, *poll.reading);
    if (std::exchange(poll, {}).again) BeginPoll(id);
    Decide();
  }

  bool polling(int id) const { return polls_.at(id).ticket != 0; }

  void EndResetCall() {
    if (calls_.empty()) return;
    model_->OnResetCallEnded(now(), calls_.front().first, calls_.front().second);
    calls_.pop_front();
    Decide();
  }

  void FinishWrite() {
    if (!unsaved_) return;
    disk_ = *std::exchange(unsaved_, std::nullopt);
    for (const int id : std::exchange(isolating_, {})) truth_.chips.at(id).isolated = true;
    for (monitor::stored::Chip& chip : *disk_.mutable_chips()) {
      if (truth_.bug == Bug::kForgetsIsolation) chip.clear_isolation();
      for (monitor::stored::Track& track : *chip.mutable_tracks()) {
        if (truth_.bug != Bug::kForgetsActiveFaults) break;
        track.clear_active();
        track.clear_reported();
      }
    }
    if (model_->OnSaved(unsaved_ticket_)) Decide();
  }

  void Isolate(int id) {
    api::IsolateRequest request;
    request.set_chip(id);
    if (!alive() || !model_->Isolate(now(), request).ok()) return;
    isolating_.insert(id);
    Decide();
  }

  void Release(int id) {
    api::ReleaseRequest request;
    request.set_chip(id);
    if (!alive() || !model_->Release(now(), request).ok()) return;
    isolating_.erase(id);
    truth_.chips.at(id).isolated = false;
    Decide();
  }

  void Decide() {
    if (!alive()) return;
    const monitor::Orders orders =
        model_->Decide(now(), holdings_ ? &*holdings_ : nullptr, cluster_ ? &*cluster_ : nullptr);
    if (model_->WaitingFor().empty()) Publish();
    for (const monitor::ResetCall& call : orders.calls) Reset(call);
    for (const int id : orders.polls) BeginPoll(id);
    unsaved_ = model_->stored();
    timeline_->Stamp(truth_.clocks, *unsaved_->mutable_anchor());
    unsaved_ticket_ = model_->ticket();
  }

 private:
  struct Poll {
    monitor::Ticket ticket = 0;
    bool probe = false;
    bool again = false;
    std::optional<monitor::Reading> reading;
  };

  monitor::Now now() const { return timeline_->At(truth_.clocks); }

  static api::Chip Describe(int id) {
    api::Chip chip;
    chip.set_physical_id(id);
    chip.set_logic_id(id);
    chip.set_card_id(id / 2);
    chip.set_device_id(id % 2);
    chip.set_brother_card_id(-1);
    return chip;
  }

  monitor::Reading Read(int id, const Poll& poll) const {
    const TrueChip& chip = truth_.chips.at(id);
    const bool fails = truth_.bug == Bug::kPollsUnderOneLock
                           ? std::ranges::any_of(truth_.chips, &TrueChip::calls_fail)
                           : chip.calls_fail;
    monitor::Reading reading{.ticket = poll.ticket,
                             .dropped = truth_.Booting(id) || fails,
                             .health = chip.codes.empty() ? 0U : 2U,
                             .codes = {chip.codes.begin(), chip.codes.end()}};
    if (fails && truth_.bug != Bug::kTakesFailureForDrop) reading.failure = "the driver fails";
    if (!poll.probe) return reading;
    reading.probe = {.booted = !truth_.Booting(id) && !fails};
    const bool seen = truth_.HasProcess(id) && truth_.bug != Bug::kIgnoresProcesses;
    if (!fails) reading.probe->processes = seen ? 1 : 0;
    return reading;
  }

  void Publish() {
    const bool first = !published_;
    published_ = model_->View();
    Require(published_->chips_size() == kChips, 3, "a chip is not listed",
            published_->chips_size());
    for (const api::Chip& chip : published_->chips()) {
      const int id = chip.physical_id();
      const TrueChip& real = truth_.chips.at(id);
      if (first && Assess(chip, {}).takes_new_pods()) {
        Require(!real.old_codes.contains(0x80E3A201), 1, "the first list offers a faulty chip", id);
      }
      if (real.isolated) {
        Require(chip.level() == api::LEVEL_MANUALLY_SEPARATE, started_blank_ ? 1 : 5,
                "isolation is forgotten", id);
      }
      for (const api::Fault& fault : chip.faults()) {
        Require(real.plausible.contains(*monitor::ParseCode(fault.code())), 3,
                "a fault is published that the chip never had", id);
      }
      for (const monitor::stored::Track& track : model_->stored().chips(id).tracks()) {
        const int counted = track.counted_at_size() + (track.has_by_frequency() ? 2 : 0);
        Require(track.code() != kTwiceIsolates || counted <= real.countable, 5,
                "a fault is counted twice", id);
      }
    }
  }

  void Reset(const monitor::ResetCall& call) {
    const std::string name = monitor::stored::Reset::Means_Name(call.means);
    Require(called_.insert(call.token + name).second, 5, "one reset is made twice", call.chip);
    ++(*truth_.tally)["resets " + name];
    const bool fails = truth_.OneIn(3);
    calls_.emplace_back(call.token, fails ? absl::InternalError("failed") : absl::OkStatus());
    if (call.means == monitor::stored::Reset::RESCAN) return;
    const bool slow = truth_.OneIn(8);
    const bool cures = !truth_.OneIn(4);
    for (int id = 0; id < kChips; ++id) {
      if (!truth_.ResetTogether(id, call.chip)) continue;
      const TruePod* holder = truth_.HolderOf(id);
      Require(holder == nullptr || holder->told, 7, "a pod's chip is reset", id);
      Require(!truth_.HasProcess(id), 7, "a chip is reset under a process", id);
      if (holder && id == call.chip) ++(*truth_.tally)["resets under a job"];
      if (fails) continue;
      TrueChip& chip = truth_.chips.at(id);
      chip.boots_at = truth_.clocks.uptime + (slow ? 1'000'000 : 20'000);
      chip.resetting = !slow;
      if (slow) chip.plausible.insert(monitor::kCardDropped);
      if (cures) chip.codes = chip.old_codes = {};
    }
  }

  Truth& truth_;
  std::optional<monitor::Timeline> timeline_;
  std::optional<monitor::Model> model_;
  std::optional<api::Hardware> published_;
  std::optional<api::Holdings> holdings_;
  std::optional<api::ClusterState> cluster_;
  std::array<Poll, kChips> polls_;
  std::deque<std::pair<std::string, absl::Status>> calls_;
  std::set<std::string> called_;
  std::set<int> isolating_;
  bool started_blank_ = true;
  std::optional<monitor::stored::Node> unsaved_;
  monitor::Ticket unsaved_ticket_ = 0;
  monitor::stored::Node disk_;
};

}  // namespace npud::simulation
