// Turns changes into Events. Each function adds to `announced` those that it returns.
#pragma once

#include "protos/findings.pb.h"
#include "protos/sync/announced.pb.h"
#include "services/sync/shared/node_state.h"

namespace npud::sync {

// For each fault that came or went, upstream's Event and one on each pod that has the chip.
std::vector<kube::Event> AnnounceFaults(const NodeState& state, Announced& announced);

// For each release, reset and refused policy.
std::vector<kube::Event> AnnounceNotices(const NodeState& state, Announced& announced);

// On the node and the pods, for each finding that appeared or cleared.
std::vector<kube::Event> AnnounceFindings(const NodeState& state, const api::Findings& findings,
                                          int64_t now_millis, Announced& announced);

}  // namespace npud::sync
