// The annotations that tell others which chips a pod was given.
#pragma once

#include "services/sync/shared/node_state.h"

namespace npud::sync {

// Those that `pod`, as TrimPod leaves it, lacks or has wrong. Empty while it holds nothing, or is
// still being given its chips.
JsonObject MissingAnnotations(const NodeState& state, const Json& pod, const std::string& node_ip);

}  // namespace npud::sync
