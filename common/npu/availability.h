// The one view of what is available. kubelet's list, the device-info ConfigMap, the metrics and
// `npud status` all derive from it, because Volcano refuses a whole node on which they disagree.
#pragma once

#include <string>

#include "protos/hardware.pb.h"
#include "protos/holdings.pb.h"

namespace npud {

struct Availability {
  enum class State {
    kFree,
    // A pod has it, or a share or slice of it.
    kHeld,
    // Nobody has it and nobody may, although no fault is known. Volcano's -Recovering list.
    kWithheld,
    // Volcano's -Unhealthy list, on which it reschedules jobs.
    kFaulty,
  };

  State state = State::kFree;
  // Why no new pod may have the chip or any part of it, also while it is held. Else empty.
  std::string reason;

  bool takes_new_pods() const { return reason.empty(); }
};

Availability Assess(const api::Chip& chip, const api::Holdings& holdings);

bool Holds(const api::Holding& holding, int chip);

// Upstream's name, such as "SeparateNPU".
std::string_view LevelName(api::Level level);

// "free", "held", "withheld" or "faulty".
const char* StateName(Availability::State state);

// Such as "pod team/train-0, container main".
std::string DescribeHolder(const api::Holding& holding);

}  // namespace npud
