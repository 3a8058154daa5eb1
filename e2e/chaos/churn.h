// The node's ordinary life: pods come and go, chips fail and recover, an operator isolates them.
#pragma once

#include "e2e/chaos/checker.h"
#include "e2e/chaos/dice.h"
#include "e2e/chaos/observer.h"

namespace npud::chaos {

class Churn {
 public:
  // With `volcano` it plays the scheduler, and chooses each pod's chips.
  Churn(const e2e::Cluster& cluster, sim::Simulator& driver, Observer& observer, Checker& checker,
        Dice& dice, bool volcano)
      : cluster_(cluster),
        driver_(driver),
        observer_(observer),
        checker_(checker),
        dice_(dice),
        volcano_(volcano) {}

  struct Limits {
    bool api_is_up = true;
    // False if the monitor is to lose its counts before the node next settles.
    bool counts_last = true;
  };
  // Makes one change, at random, and says which; empty if there is none to make.
  std::string Step(const Limits& limits);
  // Deletes the pods that kubelet has rejected, and returns its reasons.
  e2e::Words RemoveRejected();
  void OnCountsLost();

  // Makes one change towards a sound and empty node. False if none is left until the node settles.
  bool Mend();
  // Starts a pod for each chip.
  void Fill();

 private:
  // The changes. Each is false if the node gives no occasion for it.
  bool StartPod();
  bool StartGreedyPod();
  bool EndPod();
  bool ReplacePod();
  bool RaiseFault();
  bool RaiseFaultInIdleRing();
  bool RaiseRepeatFault();
  bool ClearFault();
  bool Isolate();
  bool Release();

  void Create(const Chips& chips);
  void Delete(const std::string& pod, bool force);
  bool Raise(const Chips& candidates, uint32_t code);
  bool EditIsolation(int chip, bool isolated);
  Chips Where(const std::function<bool(int)>& holds) const;
  Chips Free() const;
  Chips Spoilable() const;
  e2e::Words RunningPods() const;

  const e2e::Cluster& cluster_;
  sim::Simulator& driver_;
  Observer& observer_;
  Checker& checker_;
  Dice& dice_;
  bool volcano_;
  int pods_created_ = 0;
  // By chip, the repeat faults that the monitor has counted.
  std::map<int, int> repeats_;
};

}  // namespace npud::chaos
