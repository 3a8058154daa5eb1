// The calls that are about the node, or about this process's view of it.
#include "e2e/simulator/dsmi/hal.h"

namespace npud::dsmi {
using namespace sim;

extern "C" {

int drvGetPlatformInfo(Platform* platform) {
  return OnNode("get_platform", [&](const Node& node) {
    *platform = IsSocBoard(node) ? kOnChip : kOnHost;
    return kOk;
  });
}

int dmanage_get_container_flag(unsigned* in_plain_container) {
  return OnNode("get_platform", [&](Node&) {
    *in_plain_container = InPlainContainer() ? 1 : 0;
    return kOk;
  });
}

int devdrv_get_host_phy_mach_flag(int /*chip*/, unsigned* flag) {
  return OnNode("get_platform", [&](const Node& node) {
    *flag = node.virtual_machine ? 0 : kBareMetal;
    return kOk;
  });
}

int dsmi_get_device_count(int* count) {
  *count = static_cast<int>(ChipTable().chips.size());
  return *count > 0 ? kOk : kInternal;
}

int dsmi_get_all_device_count(int* count) {
  return OnNode("get_all_device_count", [&](const Node& node) {
    *count = static_cast<int>(node.chips.size());
    return kOk;
  });
}

int dsmi_list_device(int* chips, int count) {
  const auto [result, listed] = ChipTable();
  if (count <= 0) return kBadParameter;
  for (int id = 0; id < count && std::cmp_less(id, listed.size()); ++id) chips[id] = id;
  return result;
}

int dsmi_get_phyid_from_logicid(int chip, unsigned* physical_id) {
  const std::optional<int> found = PhysicalIdOf(chip);
  if (!found) return kBadParameter;
  *physical_id = *found;
  return kOk;
}

int dsmi_get_logicid_from_phyid(int physical_id, unsigned* chip) {
  const std::optional<int> found = LogicIdOf(physical_id);
  if (!found) return kBadParameter;
  *chip = *found;
  return kOk;
}

int dsmi_get_multi_die_policy(unsigned* independent) {
  return OnNode("get_multi_die_policy", [&](const Node& node) {
    *independent = node.die_policy == 1 ? 1 : 0;
    return node.family == Family::kA3 ? kOk : kNotSupported;
  });
}

int dsmi_set_multi_die_policy(unsigned independent) {
  return OnNode("set_multi_die_policy", [&](Node& node) {
    if (node.family != Family::kA3) return kNotSupported;
    node.die_policy = static_cast<int>(independent);
    return kOk;
  });
}

}  // extern "C"

}  // namespace npud::dsmi
