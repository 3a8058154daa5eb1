// The one back-off for everything that talks to the API server.
#pragma once

#include "common/base/backoff.h"

namespace npud::kube {

// Quick after a hiccup; in an outage, slow enough for thousands of nodes to share one server.
inline Backoff ApiBackoff() { return {200ms, 20s}; }

}  // namespace npud::kube
