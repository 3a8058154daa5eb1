#include "services/sync/node/readmission.h"

#include <algorithm>
#include <array>

#include "common/base/text.h"

namespace npud::sync {
namespace {

struct Label {
  const char* suffix;
  const char* last_written;
  api::ReleaseRequest::Scope scope;
  bool (api::Chip::*lists)() const;
};

constexpr std::array<Label, 2> kLabels = {{
    {"-Recover", "npud/last-recover", api::ReleaseRequest::READMIT_CHIP,
     &api::Chip::awaits_readmission},
    {"-NetworkRecover", "npud/last-network-recover", api::ReleaseRequest::READMIT_NETWORK,
     &api::Chip::network_awaits_readmission},
}};

std::string KeyOf(const NodeState& state, const Label& label) {
  return ResourceName(state.traits().type) + label.suffix;
}

bool Lists(const std::string& dotted, int chip) {
  return std::ranges::count(SplitList(dotted, '.'), std::to_string(chip)) > 0;
}

}  // namespace

std::set<Edit> Readmissions(const NodeState& state, const Json& node) {
  std::set<Edit> found;
  for (const Label& label : kLabels) {
    const std::string now = TextAt(node, "metadata", "labels", KeyOf(state, label));
    const std::string before = TextAt(node, "metadata", "annotations", label.last_written);
    for (const api::Chip& chip : state.hardware.chips()) {
      const int id = chip.physical_id();
      if (Lists(before, id) && !Lists(now, id)) found.insert({.chip = id, .scope = label.scope});
    }
  }
  return found;
}

void PatchRecoverLabels(const NodeState& state, const Json& node, JsonObject& labels,
                        JsonObject& annotations) {
  for (const Label& label : kLabels) {
    std::string dotted;
    for (const api::Chip& chip : state.hardware.chips()) {
      if ((chip.*label.lists)())
        dotted += (dotted.empty() ? "" : ".") + std::to_string(chip.physical_id());
    }
    const Json wanted = dotted.empty() ? Json() : Json(dotted);
    const std::string key = KeyOf(state, label);
    if (At(node, "metadata", "labels", key) != wanted) labels[key] = wanted;
    if (At(node, "metadata", "annotations", label.last_written) != wanted) {
      annotations[label.last_written] = wanted;
    }
  }
}

}  // namespace npud::sync
