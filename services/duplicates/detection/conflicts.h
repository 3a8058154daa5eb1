// Compares what containers have with what their pods were given.
#pragma once

#include <string>
#include <vector>

#include "common/settings/settings.h"
#include "protos/findings.pb.h"
#include "protos/hardware.pb.h"
#include "protos/holdings.pb.h"
#include "services/duplicates/detection/chip_use.h"

namespace npud::duplicates {

struct NodeDevices {
  api::Family family = api::FAMILY_UNKNOWN;
  std::vector<HostDevice> devices;
};

api::Findings FindConflicts(const std::vector<const Container*>& containers,
                            const NodeDevices& node, const api::Holdings& holdings,
                            const Settings& settings);

}  // namespace npud::duplicates
