// Which Events a change deserves. Each function returns them and notes them in `announced`.
#pragma once

#include <vector>

#include "common/kube/event_recorder.h"
#include "protos/findings.pb.h"
#include "protos/sync/announced.pb.h"
#include "services/sync/shared/node_state.h"

namespace npud::sync {

// For each fault that came or went, upstream's Event and one on each pod that has the chip.
std::vector<kube::Event> FaultEvents(const View& view, Announced& announced);

// For each release, reset and refused policy.
std::vector<kube::Event> NoticeEvents(const View& view, Announced& announced);

// On the node and the pods, for each finding that appeared or cleared.
std::vector<kube::Event> FindingEvents(const View& view, const api::Findings& findings,
                                       int64_t now_millis, Announced& announced);

}  // namespace npud::sync
