// Volcano only samples the ConfigMap, and would miss a fault that came and went in between while
// the job that it broke runs on. This keeps each fault listed for a while after it began.
#pragma once

#include <map>
#include <optional>

#include "common/base/clock.h"
#include "protos/hardware.pb.h"

namespace npud::sync {

class LingeringFaults {
 public:
  explicit LingeringFaults(Duration shortest) : shortest_(shortest) {}

  // Call it for each snapshot, whether or not that one gets published.
  void Observe(const api::Hardware& hardware, Instant now);

  // The chips, with the faults that have gone but must still be shown.
  std::vector<api::Chip> Apply(const api::Hardware& hardware, Instant now) const;

  // When Apply next changes by itself.
  std::optional<Instant> NextExpiry(Instant now) const;

 private:
  struct ShownFault {
    api::Fault fault;
    Instant until;
    bool spares_holder = false;
    bool active = false;
  };

  Duration shortest_;
  std::map<std::pair<int, std::string>, ShownFault> shown_;  // By chip and code.
};

}  // namespace npud::sync
