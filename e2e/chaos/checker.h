// Judges what is seen of a node by npud's promises. It does no I/O.
//
// npud needs time to learn of a change, and the checker measures none. It is told of each change
// before it is made, and holds npud only to what has been true ever since the node last settled.
#pragma once

#include <vector>

#include "common/base/clock.h"
#include "e2e/chaos/observation.h"

namespace npud::chaos {

class Checker {
 public:
  struct Pod {
    int size;
    // Empty without a scheduler that chooses chips.
    Chips scheduled;
    // What it had when the node settled; empty before that.
    Chips kept;
    enum { kWanted, kDeleted, kForceDeleted } fate = kWanted;
  };

  explicit Checker(Chips chips) : chips_(std::move(chips)), sound_(chips_) {}

  void WillCreate(const std::string& name, int size, Chips scheduled);
  void WillDelete(const std::string& name, bool force);
  // A fault is about to be raised or cleared.
  void WillChange(int chip);
  void WillIsolate(int chip, bool isolated);
  // npud is about to lose its record of faults. Until it reads them again they are unknown, and a
  // chip in use whose state is unknown counts as healthy.
  void WillForgetFaults();

  // The promises that are broken. Takes every observation, in order.
  std::vector<std::string> Breaches(const Observation& observation, Instant now);
  // What has yet to catch up with the truth; empty if nothing.
  std::string Unsettled(const Observation& observation) const;
  // For a observation in which nothing is unsettled.
  void Settle(const Observation& observation, Instant now);

  const Chips& chips() const { return chips_; }
  const std::map<std::string, Pod>& pods() const { return pods_; }
  const Chips& isolated() const { return isolated_; }
  // Neither faulty nor isolated since the node settled, and not reset lately.
  const Chips& sound() const { return sound_; }
  // Changed since the node settled. A second change could hide the first, so make none.
  const Chips& changed() const { return changed_; }

 private:
  using Findings = std::vector<std::string>;

  void NoteResets(const Observation& observation, Instant now, Findings& found);
  void CheckContainers(const Observation& observation, Findings& found) const;
  void CheckKubelet(const Observation& observation, Findings& found);
  void CheckDeviceInfo(const DeviceInfo& info, Findings& found) const;
  std::string UnsettledPod(const Observation& observation) const;
  Chips Unfit(const Observation& observation) const;
  bool Abandoned(const std::string& pod) const;

  Chips chips_;
  std::map<std::string, Pod> pods_;
  Chips isolated_;
  Chips changed_;

  // These four have been so ever since the node settled.
  Chips sound_;
  Chips unfit_;
  Chips known_unfit_;
  Chips still_isolated_;

  // Chips of pods that have only just gone, which the ConfigMap may go on leaving out.
  int recently_asked_ = 0;
  // Some pod has other chips than kubelet's IDs name, so that only their number tells.
  bool remapped_ = false;
  std::map<int, Instant> cured_at_;
  Observation last_;
};

// Such as "{1,5}".
std::string Describe(const Chips& chips);

}  // namespace npud::chaos
