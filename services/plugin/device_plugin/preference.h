// Answers GetPreferredAllocation. The answer is always a valid one, whatever is unknown.
#pragma once

#include "services/plugin/device_plugin/grant.h"

namespace npud::plugin {

struct Offer {
  Ids available;
  Ids required;
  int size;
};

// The IDs that stand for what Volcano chose for `pod`, so that kubelet's IDs are the real chips.
Ids PreferScheduled(const Request& request, const Offer& offer, const api::Pod& pod);

// By the wiring for whole chips; the least used chips for shares.
Ids PreferByTopology(const Request& request, const Offer& offer);

}  // namespace npud::plugin
