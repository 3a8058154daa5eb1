// What differs between the families of Ascend chips, as a table. board.h has the finer differences.
#pragma once

#include <span>
#include <string_view>

#include "protos/hardware.pb.h"

namespace npud {

struct FamilyTraits {
  api::Family family;
  // For people, such as "910B".
  std::string_view name;
  // The resource without "huawei.com/", and the stem of chip names.
  std::string_view type;
  // The servertype label, before the core count.
  std::string_view server_type_label;
  // The accelerator label and the serverType annotation; may be empty.
  std::string_view accelerator_label;
  std::string_view server_type_annotation;
  // The pod annotation that rank tables are built from.
  std::string_view configuration_annotation;
  bool has_hbm = false;
  // A network of its own between the chips of a job, which hccn_tool reports on.
  bool has_network = false;
  // Runs distributed jobs, which need rank tables and mirrored files.
  bool runs_jobs = false;
  // Device nodes, ASCEND_VISIBLE_DEVICES and Volcano's annotation carry the logic ID.
  bool addressed_by_logic_id = false;
  // Otherwise the driver has no card or device IDs.
  bool has_card_ids = true;
  bool joins_super_pods = false;
  // Within a super-pod, the server and its rack have IDs that are published too.
  bool publishes_position = false;
  // Otherwise an operator's own servertype label stays.
  bool owns_server_type_label = false;
  // The driver lets several containers have one chip.
  bool shareable = false;
  bool dynamic_vnpus = false;
  // Its card models can be offered as separate resources.
  bool mixed_insert = false;
  bool renamed_by_fusion_director = false;
  // Containers get ASCEND_ALLOW_LINK.
  bool allow_link = false;
  // Switch chips in the node join all its chips, and have faults of their own.
  bool has_switches = false;
  bool may_have_dpus = false;
  // The two dies of a card can go to containers together or apart.
  bool die_policy = false;
  // The chips in one HCCS ring, on a board that has HCCS, and in one card or module.
  int ring_size = 0;
  int module_size = 0;
  // On a board with HCCS, one reset takes down the aligned block of this many physical IDs.
  int reset_block = 1;
  // One reset takes down the chip's card and its brother card.
  bool resets_two_cards = false;
  // A reset that fails can be tried through the BMC, and then by an outside system.
  bool out_of_band_reset = false;
  // Has UB ports and addresses in place of a RoCE link with an IP address.
  bool unified_bus = false;
  // Device nodes under /dev, separated by spaces. "a?" is optional; "a=b" is the host's b, if it
  // has one, under the name a.
  std::string_view device_nodes;
};

std::span<const FamilyTraits> Families();
// `family` must not be FAMILY_UNKNOWN.
const FamilyTraits& TraitsOf(api::Family family);
inline const FamilyTraits& TraitsOf(const api::Hardware& hardware) {
  return TraitsOf(hardware.board().family());
}

// FAMILY_UNKNOWN for a chip that npud does not support.
api::Family RecogniseFamily(std::string_view chip_name, uint32_t board_id);

// What FusionDirector mode adds to the family's device nodes.
inline constexpr std::string_view kFusionDirectorDeviceNodes =
    "event_sched? hi_dvpp? log_drv? memory_bandwidth? svm0? ts_aisle? upgrade?";

}  // namespace npud
