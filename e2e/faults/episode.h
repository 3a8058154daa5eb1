// One life of a simulated node. Each step is one thing that happens, chosen at random, so messages,
// polls, disk writes and crashes interleave in every order. A breach of a promise throws.
#pragma once

#include "common/settings/load.h"
#include "e2e/faults/monitor_side.h"
#include "e2e/faults/plugin_side.h"

namespace npud::simulation {

class Episode {
 public:
  Episode(uint32_t seed, Bug bug, std::map<std::string, int>& tally) : truth_(seed, bug) {
    static const Settings defaults = *settings::Parse("");
    truth_.tally = &tally;
    truth_.settings = defaults;
    truth_.settings.allocation.volcano = truth_.OneIn(2);
    truth_.settings.faults.hot_reset = truth_.OneIn(2) ? HotReset::kOnline : HotReset::kOffline;
    if (truth_.OneIn(3)) truth_.family = api::FAMILY_A3;
    truth_.calm = truth_.OneIn(2);
    truth_.cluster.set_pods_current(true);
  }

  void Step() {
    const int chip = truth_.Below(kChips);
    dice_ = truth_.Below(1000);
    MaybeDisturb(chip);
    MaybeMakeProgress(chip);
    if (dice_ >= 0) monitor_.AdvancePoll(chip);
  }

 private:
  // True at most once in a step.
  bool Chance(int per_thousand) {
    if (dice_ < 0) return false;
    dice_ -= per_thousand;
    return dice_ < 0;
  }

  void MaybeDisturb(int chip) {
    if (Chance(12)) ChangeFault(chip);
    if (Chance(truth_.calm ? 0 : 2)) truth_.chips.at(chip).calls_fail = truth_.OneIn(3);
    if (Chance(truth_.calm ? 0 : 3)) ChangeStrayProcess(chip);
    if (Chance(40)) PassTime();
    if (Chance(3)) truth_.clocks.unix_ms += (truth_.Below(2001) - 1000) * Millis{3'600'000};
    if (Chance(2)) EditPolicy();
    if (Chance(truth_.calm ? 0 : 1)) monitor_.Isolate(chip);
    if (Chance(8)) monitor_.Release(chip);
    if (Chance(40)) plugin_.AdmitPod();
    if (Chance(6) && (!truth_.calm || truth_.OneIn(12))) EndPod();
    if (Chance(3)) CrashMonitor();
    if (Chance(3)) plugin_.Crash();
    if (Chance(3)) plugin_.RestartKubelet();
  }

  void MaybeMakeProgress(int chip) {
    if (Chance(30)) monitor_.Start();
    if (Chance(30)) plugin_.Start();
    if (Chance(60)) monitor_.DeliverEvent();
    if (Chance(50)) monitor_.BeginPoll(chip);
    if (Chance(50)) monitor_.FinishWrite();
    if (Chance(20)) monitor_.EndResetCall();
    if (Chance(50)) monitor_.Hear(plugin_.published());
    if (Chance(30)) monitor_.HearCluster();
    if (Chance(30)) SyncCluster();
    if (Chance(60)) plugin_.Hear(monitor_.published());
    if (Chance(77)) plugin_.Run(Duration(truth_.Below(30)));
    if (Chance(2)) CatchUp();
  }

  void ChangeFault(int id) {
    // Separate, RestartNPU, RestartBusiness, and RestartRequest that isolates when repeated.
    constexpr std::array<Code, 6> kCodes = {0x80E3A201, 0x80C98001,     0x80C98001,
                                            0x81B38002, kTwiceIsolates, monitor::kLinkDown};
    TrueChip& chip = truth_.chips.at(id);
    const bool raise = chip.codes.empty() || truth_.OneIn(5);
    const auto faulty = [](const TrueChip& each) { return !each.codes.empty(); };
    if (raise && truth_.calm && std::ranges::any_of(truth_.chips, faulty)) return;
    const Code code = raise ? kCodes.at(truth_.Below(kCodes.size())) : *chip.codes.begin();
    if (truth_.Booting(id) || (raise && !chip.codes.insert(code).second)) return;
    if (raise) {
      chip.plausible.insert(code);
      if (code == kTwiceIsolates) ++chip.countable;
    } else {
      chip.codes.erase(code);
      chip.old_codes.erase(code);
    }
    if (truth_.OneIn(6)) return;  // the event is lost
    auto& events = truth_.events;
    events.push_back({id, code, raise ? api::FaultEvent::OCCURRED : api::FaultEvent::RECOVERED, 2});
    if (events.size() < 2 || !truth_.OneIn(3)) return;
    std::swap(events.back(), events[events.size() - 2]);
    ++chip.countable;
    ++(*truth_.tally)["reordered events"];
  }

  // Nothing can keep out a process that starts between the last look and the call.
  void ChangeStrayProcess(int id) {
    truth_.chips.at(id).stray_process = !monitor_.Resetting(id) && truth_.OneIn(3);
  }

  void PassTime() {
    const Duration time = std::array<Duration, 8>{1ms, 200ms, 1s, 2s, 5s, 5s, 20s, 61s}.at(
        truth_.Below(truth_.calm ? 5 : 8));
    const Millis passed =
        truth_.OneIn(truth_.calm ? 1000 : 150) ? Duration(7h).count() : time.count();
    truth_.clocks.uptime += passed;
    truth_.clocks.unix_ms += passed;
    // An event that is late by a poll period cannot be told from a new occurrence.
    for (const monitor::DriverEvent& event : truth_.events) {
      if (event.code == kTwiceIsolates) ++truth_.chips.at(event.logic_id).countable;
    }
    monitor_.Decide();
    plugin_.Run(time);
  }

  void EditPolicy() {
    constexpr std::array kTexts = {
        "{ not JSON", "{}",
        R"({"FaultFrequency": [{"EventId": ["80C98000"], "TimeWindow": 600, "Times": 2,
            "FaultHandling": "SeparateNPU", "ReleaseTimeWindow": 60}],
            "FaultDuration": [{"EventId": ["81B38002"], "FaultTimeout": 9, "FaultHandling": "RestartNPU"}]})"};
    auto& files = *truth_.cluster.mutable_fault_config()->mutable_files();
    files["faultCustomization.json"] = kTexts.at(truth_.Below(kTexts.size()));
    if (truth_.OneIn(3)) files.clear();
  }

  void EndPod() {
    if (!truth_.pods.empty())
      truth_.pods.erase(truth_.pods.begin() + truth_.Below(truth_.pods.size()));
  }

  void CrashMonitor() {
    monitor_.Crash();
    if (truth_.OneIn(4)) monitor_.LoseDisk();
  }

  // What the sync service and the jobs do.
  void SyncCluster() {
    api::ClusterState& cluster = truth_.cluster;
    truth_.SyncPods();
    plugin_.HearCluster();
    if (!monitor_.published()) return;
    cluster.mutable_recorded_isolation()->clear_chips();
    for (const api::Chip& chip : monitor_.published()->chips()) {
      if (chip.level() == api::LEVEL_MANUALLY_SEPARATE) {
        cluster.mutable_recorded_isolation()->add_chips(chip.physical_id());
      }
    }
    cluster.clear_recovery_receipts();
    for (const api::JobRecovery& recovery : monitor_.published()->recoveries()) {
      api::RecoveryReceipt& receipt = *cluster.add_recovery_receipts();
      receipt.set_token(recovery.token());
      receipt.set_status(recovery.status());
      receipt.set_policy(recovery.policy());
      for (TruePod& pod : truth_.pods) {
        if (pod.spec.uid() != recovery.pod_uid() || !pod.spec.recoverable()) continue;
        pod.spec.set_recoverable(recovery.policy() != "isolate");
        if (recovery.status() == "recovered" && pod.told) ++(*truth_.tally)["recovered jobs"];
        pod.told = recovery.status() == "unrecovered";
        pod.running = !pod.told || (pod.running && truth_.OneIn(3));
      }
    }
  }

  // Lets the monitor hear all there is, after which what it publishes must be the truth.
  void CatchUp() {
    monitor_.Start();
    monitor_.HearCluster();
    while (!truth_.events.empty()) monitor_.DeliverEvent();
    truth_.clocks.uptime += 5'000;
    for (int id = 0; id < kChips; ++id) {
      monitor_.BeginPoll(id);
      for (int i = 0; i < 4; ++i) monitor_.AdvancePoll(id);  // one poll may have been under way
    }
    if (std::ranges::all_of(truth_.chips, &TrueChip::calls_fail)) return;
    Require(monitor_.published().has_value(), 4, "no chip is published", 0);
    monitor_.FinishWrite();
    for (const api::Chip& chip : monitor_.published()->chips()) {
      if (chip.reset_token().empty() && !monitor_.polling(chip.physical_id()))
        CheckAgainstTruth(chip);
    }
  }

  // Its pod's other group is recovering, and its own has a fault too.
  bool AwaitsItsTurn(const api::Chip& chip) const {
    const api::Hardware& hardware = *monitor_.published();
    return chip.withheld() == "its job is recovering from a fault" &&
           std::ranges::count(hardware.recoveries(), "unrecovered", &api::JobRecovery::status) >
               0 &&
           std::ranges::any_of(hardware.chips(), [](const api::Chip& each) {
             return each.reset_token().empty() && !each.faults().empty();
           });
  }

  void CheckAgainstTruth(const api::Chip& chip) {
    const int id = chip.physical_id();
    TrueChip& real = truth_.chips.at(id);
    Require(real.calls_fail || chip.withheld().empty() || AwaitsItsTurn(chip), 4,
            "a sound chip is withheld", id);
    Require(!real.calls_fail || !chip.withheld().empty(), 3, "an unknown chip is offered", id);
    if (real.calls_fail || truth_.Booting(id)) return;
    std::set<Code> expected = real.codes;
    for (const api::Escalation& escalation : chip.escalations()) {
      if (!escalation.code().empty()) expected.insert(*monitor::ParseCode(escalation.code()));
    }
    std::set<Code> published;
    for (const api::Fault& fault : chip.faults())
      published.insert(*monitor::ParseCode(fault.code()));
    Require(std::ranges::includes(published, expected), 1, "a fault is missed", id);
    Require(published == expected, 3, "a fault that has gone is still published", id);
    real.plausible = published;
  }

  Truth truth_;
  int dice_ = 0;
  MonitorSide monitor_{truth_};
  PluginSide plugin_{truth_};
};

}  // namespace npud::simulation
