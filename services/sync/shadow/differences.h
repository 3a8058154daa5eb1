// Where two device-info ConfigMaps disagree about the node, times and wording aside.
#pragma once

#include <set>
#include <string>

#include "common/base/json.h"

namespace npud::sync {

// Takes the `data` of each, and gives one line for an operator for each difference.
std::set<std::string> Differences(const Json& ours, const Json& upstreams);

}  // namespace npud::sync
