#include "services/topology/rack_file.h"

#include <fmt/core.h>

#include "common/base/json.h"
#include "common/npu/board.h"

namespace npud::topology {
namespace {

bool HasContent(const Path& path, std::string_view content) {
  const absl::StatusOr<std::string> present = ReadFile(path, content.size());
  return present.ok() && *present == content;
}

}  // namespace

std::optional<RackCopy> PlanRackCopy(const api::Board& board, const Settings& settings) {
  const api::SuperPod& pod = board.super_pod();
  if (settings.topology.ras_root.empty() || TopologyFile(board).empty() ||
      !BoardTraitsOf(board).card_type.empty() || !board.has_super_pod() || pod.id() < 0) {
    return std::nullopt;
  }
  return RackCopy{
      TopologyFile(board),
      settings.topology.ras_root.local / fmt::format("cluster/super-pod-{}/rack-{}/topo_{}.json",
                                                     pod.id(), pod.rack_id(), pod.server_index())};
}

absl::Status Copy(const RackCopy& copy, const HostFiles& files) {
  const Path super_pod = copy.target.parent_path().parent_path();
  if (const Path root = super_pod.parent_path().parent_path(); !Exists(root)) {
    return absl::NotFoundError(root.string() + " (topology.rasRoot) does not exist");
  }
  if (!Exists(super_pod)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Path source, files.Find(files.DriverDirectory() / copy.source));
  ASSIGN_OR_RETURN(const std::string content, ReadFile(source, kLargestTopologyFile));
  if (HasContent(copy.target, content)) return absl::OkStatus();
  if (const absl::Status valid = ParseJson(content).status(); !valid.ok()) {
    return WithContext(source.string(), valid);
  }
  return WriteIfDifferent(copy.target, content);
}

absl::Status WriteIfDifferent(const Path& path, std::string_view content) {
  if (HasContent(path, content)) return absl::OkStatus();
  RETURN_IF_ERROR(MakeDirectories(path.parent_path()));
  return ReplaceFile(path, content);
}

}  // namespace npud::topology
