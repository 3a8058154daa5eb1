#include "services/cli/commands/node_view.h"

#include <algorithm>

#include "common/npu/custom_names.h"
#include "common/npu/devices.h"
#include "common/npu/family.h"
#include "protos/findings.rpc.h"
#include "protos/hardware.rpc.h"
#include "protos/holdings.rpc.h"
#include "protos/service.rpc.h"
#include "services/cli/commands/command.h"

namespace npud::cli {
namespace {

constexpr Duration kSnapshotTimeout = 1s;

template <typename Snapshot>
std::optional<Snapshot> FirstSnapshot(const Settings& settings, const std::string& service,
                                      rpc::Stream<api::Empty, Snapshot> method) {
  Loop loop;
  rpc::Client client(loop, SocketOf(settings, service));
  std::optional<Snapshot> snapshot;
  bool ended = false;
  const Handle read = client.Read(
      method, {}, [&](Snapshot first) { snapshot = std::move(first); },
      [&](const absl::Status&) { ended = true; });
  loop.RunUntil([&] { return snapshot || ended; }, kSnapshotTimeout);
  return snapshot;
}

}  // namespace

absl::StatusOr<NodeView> FetchNodeView(const Settings& settings) {
  const absl::StatusOr<api::Services> services =
      CallService(settings, "supervisor", api::Supervisor::kListServices, {});
  if (!services.ok())
    return WithContext("the suite is not running; try npud doctor", services.status());
  NodeView node{.services = *services};
  node.hardware.set_waiting_for("the monitor, which does not answer");
  node.hardware = FirstSnapshot(settings, "monitor", api::Monitor::kWatch).value_or(node.hardware);
  if (!HasChips(node.hardware)) return node;
  node.holdings = FirstSnapshot(settings, "plugin", api::Plugin::kWatch);
  node.findings =
      FirstSnapshot(settings, "duplicates", api::Duplicates::kWatch).value_or(node.findings);
  return node;
}

const std::string& ServiceProblem(const api::Report& report) {
  return report.not_ready().empty() ? report.degraded() : report.not_ready();
}

absl::StatusOr<const api::Chip*> ChipNamed(const std::string& name, const NodeView& node,
                                           const Settings& settings) {
  const api::Hardware& hardware = node.hardware;
  if (!HasChips(hardware))
    return absl::UnavailableError("no chips are known: waiting for " + hardware.waiting_for());
  ASSIGN_OR_RETURN(const CustomNames names,
                   CustomNames::Load(settings.allocation.custom_names_file.local));
  const api::Family family = hardware.board().family();
  const std::optional<int> id =
      ParseChipName(family, names.For(TraitsOf(family).type).BuiltInDevices(name));
  if (const api::Chip* chip = id ? FindChip(hardware, *id) : nullptr) return chip;
  return absl::NotFoundError(
      fmt::format("this node has no chip \"{}\"; it has {} to {}", name,
                  ChipName(family, hardware.chips(0).physical_id()),
                  ChipName(family, hardware.chips().rbegin()->physical_id())));
}

}  // namespace npud::cli
