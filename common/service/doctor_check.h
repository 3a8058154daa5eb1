// What `npud doctor` asks of each service: whether its surroundings are in order.
#pragma once

#include <string>
#include <vector>

#include "common/settings/settings.h"

namespace npud {

struct Check {
  // Such as "driver" or "RBAC".
  std::string subject;
  // What was found, good or bad.
  std::string finding;
  // What the operator should do. Empty if all is well.
  std::string fix;
};

// Runs in the command's own process, whether or not the suite does. It changes nothing, and ends
// within seconds.
using DoctorChecks = std::vector<Check> (*)(const Settings&);

}  // namespace npud
