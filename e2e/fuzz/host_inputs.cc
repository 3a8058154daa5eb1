// What the host's programs say, and what was left on its disk.
#include <fmt/core.h>

#include <fstream>

#include "common/driver/hccn_output.h"
#include "common/service/state_file.h"
#include "e2e/fixtures/scratch_dir.h"
#include "e2e/fuzz/target.h"
#include "protos/monitor/state.pb.h"
#include "services/duplicates/detection/conflicts.h"

namespace npud::fuzz {
namespace {

Meaning HccnOutput(const std::string& output) {
  namespace hccn = hccn;
  const absl::StatusOr<std::vector<hccn::Port>> ports = hccn::PortsIn(output);
  std::string with_crlf;
  for (const char c : output) with_crlf += c == '\n' ? "\r\n" : std::string(1, c);
  Require(ports == hccn::PortsIn(with_crlf), "line ends do not matter");
  if (ports.ok()) return fmt::format("{} ports", ports->size());
  if (Meaning link = hccn::ValueOf(output, "link status"); link.ok()) return link;
  ASSIGN_OR_RETURN(const uint64_t count, hccn::CounterOf(output, "roce_tx_all_pkt_num"));
  return std::to_string(count);
}

Meaning Judged(const std::optional<duplicates::Container>& container) {
  if (!container) return "a sandbox";
  duplicates::NodeDevices node{.family = api::FAMILY_910B};
  for (const int chip : {0, 1, 2})
    node.devices.push_back({{chip}, chip, duplicates::DeviceId{236, chip}});
  node.devices.push_back({{2, 100}, 100});
  duplicates::Container twin = *container;
  twin.identity.set_id("twin");
  const api::Findings findings = FindConflicts({&*container, &twin}, node, {}, {});
  Require(container->MayReachChips() || findings.findings().empty(),
          "a container that is not remembered has no chip");
  for (const api::Finding& finding : findings.findings()) {
    Require(finding.chip() >= -1 && finding.chip() <= 2, "each chip exists");
  }
  return Travelled(findings);
}

Meaning OciSpec(const Json& spec) {
  const auto labels = [&](const char* key) { return TextAt(spec, "annotations", key); };
  return Judged(duplicates::FromOciSpec("id", labels, spec, "runc"));
}

Meaning SavedState(const std::string& bytes) {
  static const ScratchDir folder;
  static Loop loop;
  const Path file = folder / "monitor.state";
  std::ofstream(file) << bytes;
  monitor::stored::Node state;
  const absl::Status status = StateFile(loop, file, 1).Load(state);
  const Path kept = status.ok() ? file : folder / "monitor.state.damaged";
  Require(ReadFile(kept).value() == bytes && Exists(file) == status.ok(), "nothing is lost");
  Require(status.ok() || state.ByteSizeLong() == 0, "nothing of a damaged file is used");
  RETURN_IF_ERROR(status);
  return Travelled(state);
}

}  // namespace

std::vector<Target> HostInputs() {
  return {{"hccn-output", Target::Input::kBytes, HccnOutput},
          {"state-file", Target::Input::kBytes, SavedState},
          OnJson("oci-spec", OciSpec),
          OnJson("docker-inspection", [](const Json& inspection) {
            return Judged(duplicates::FromDockerInspection(inspection));
          })};
}

}  // namespace npud::fuzz
