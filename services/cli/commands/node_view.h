// The running suite's snapshots, as the commands that report on it need them.
#pragma once

#include <optional>

#include "common/settings/settings.h"
#include "protos/findings.pb.h"
#include "protos/hardware.pb.h"
#include "protos/holdings.pb.h"
#include "protos/service.pb.h"

namespace npud::cli {

struct NodeView {
  // Says why there are no chips in `waiting_for`, also if the monitor does not answer.
  api::Hardware hardware;
  // Empty if the plugin does not answer: then nobody knows which chips are in use.
  std::optional<api::Holdings> holdings;
  api::Findings findings;
  api::Services services;
};

// Fails if the supervisor does not answer.
absl::StatusOr<NodeView> FetchNodeView(const Settings& settings);

// Why a service is not ready or else degraded. Empty if it is well.
const std::string& ServiceProblem(const api::Report& report);

// By its built-in or custom name, or its physical ID.
absl::StatusOr<const api::Chip*> ChipNamed(const std::string& name, const NodeView& node,
                                           const Settings& settings);

}  // namespace npud::cli
