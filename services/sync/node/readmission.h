// With auto-stowing off, two labels of the Node list the chips that have recovered, and an operator
// readmits a chip by taking it off its label.
//
// As with isolation, what npud last wrote is kept in an annotation that the same patch replaces, so
// a chip that is missing from the label was taken off by someone else.
#pragma once

#include <set>

#include "services/sync/shared/edit.h"
#include "services/sync/shared/node_state.h"

namespace npud::sync {

std::set<Edit> Readmissions(const NodeState& state, const Json& node);

// Adds to the two patches what brings the labels up to date. That erases the edits.
void PatchRecoverLabels(const NodeState& state, const Json& node, JsonObject& labels,
                        JsonObject& annotations);

}  // namespace npud::sync
