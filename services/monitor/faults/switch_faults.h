// The faults of an A3 node's switch chips, and the one status that they give the node.
#pragma once

#include <map>
#include <vector>

#include "services/monitor/policy/policy.h"
#include "services/monitor/state/timeline.h"

namespace npud::monitor {

struct SwitchEvent {
  // What a recovery must match.
  struct Identity {
    uint32_t type, subtype, peer_device, peer_id, chip, port;
    auto operator<=>(const Identity&) const = default;
  };
  Identity identity;
  uint32_t severity = 0;
  bool recovered = false;
};

class SwitchFaults {
 public:
  void Apply(const SwitchEvent& event, Now now);
  // Takes the library's whole list.
  void Replace(const std::vector<SwitchEvent>& active, Now now);

  // Leaves out the codes that the policy does not list.
  api::Switches View(const Policy& policy) const;

 private:
  struct Active {
    uint32_t severity;
    Millis since_ms;
  };
  std::map<SwitchEvent::Identity, Active> active_;
};

}  // namespace npud::monitor
