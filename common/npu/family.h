// Every difference between kinds of Ascend hardware, as rows of tables.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "protos/hardware.pb.h"

namespace npud {

inline constexpr std::string_view kAtlas300IDuo = "Atlas 300I Duo";
inline constexpr std::string_view kAtlas200ISoc = "Atlas 200I SoC A1";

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
  // Has HBM, a parameter-plane network and fault events, and runs jobs with mirrored files.
  bool training = false;
  // Device nodes, ASCEND_VISIBLE_DEVICES and Volcano's annotation carry the logic ID.
  bool addressed_by_logic_id = false;
  bool super_pod_labels = false;
  // The driver lets several containers have one chip.
  bool shareable = false;
  bool dynamic_vnpus = false;
  bool renamed_by_fusion_director = false;
  // Containers get ASCEND_ALLOW_LINK.
  bool allow_link = false;
  // Switch chips in the node join all its chips, and have faults of their own.
  bool has_switches = false;
  // The two dies of a card can go to containers together or apart.
  bool die_policy = false;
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

// The product that a board ID stands for. Empty if only the driver can tell.
std::string_view ProductOfBoard(const api::Board& board);
// Whether the driver's name for a card means `product`, or a variant that npud treats alike.
bool IsProduct(std::string_view reported, std::string_view product);
// Whether the node has chips, and all of them are on cards of this product.
bool AllCardsAre(const api::Hardware& hardware, std::string_view product);

// The device nodes that the node's product or FusionDirector add to the family's, in its notation.
std::string_view ProductDeviceNodes(const api::Hardware& hardware);
inline constexpr std::string_view kFusionDirectorDeviceNodes =
    "event_sched? hi_dvpp? log_drv? memory_bandwidth? svm0? ts_aisle? upgrade?";

// The resource of a 310P card model under mixed insert.
std::optional<std::string_view> MixedInsertType(std::string_view product);

// "300I-Atlas350" or "300I-Atlas350-4p" for an A5 card, else empty.
std::string_view CardType(const api::Board& board);
bool IsMeshCard(const api::Board& board);

// The accelerator-type label of an inference card; empty on other boards.
std::string_view AcceleratorType(const api::Board& board);

// Whether the node is part of an A5 pod, which is made of racks.
bool IsInRack(const api::Board& board);

// A5: the file, relative to the driver's folder, that describes the wiring. Empty on other boards.
std::string TopologyFile(const api::Board& board);
inline constexpr size_t kLargestTopologyFile = size_t{50} << 20U;

// How a node's chips are wired, which decides the chips that belong in one container.
struct Wiring {
  enum class Rule {
    // No groups: the lowest IDs.
    kFlat,
    // Fast links within a group only: stay in one, or take the same share of each.
    kRings,
    // A group is one card, module or mesh: take whole ones, and fill broken ones first.
    kModules,
  };
  Rule rule = Rule::kFlat;
  // A chip's group is its physical ID divided by this.
  int group_size = 256;
};

Wiring WiringOf(const api::Hardware& hardware);

// Which chips one reset call takes down: all that any of these fields names.
struct ResetReach {
  // The aligned block of this many physical IDs. Logic IDs close up when a chip is missing.
  int block = 1;
  bool card = false;
  bool brother_card = false;
};

ResetReach ResetReachOf(const api::Board& board, std::string_view product);

// A5: how many chips a node with this mainboard has room for.
int ChipsPerNode(const api::Board& board);
// A5: whether the mainboard has ports that lead to the other nodes of its super-pod.
bool HasSuperPodPorts(const api::Board& board);

struct VnpuTemplate {
  // The driver's name, such as "vir02_1c".
  std::string_view name;
  // What follows the type in the resource name, such as "2c.1cpu".
  std::string_view suffix;
  int ai_cores;
};

bool HasVnpuTemplates(api::Family family);
// Null if the family has no such template.
const VnpuTemplate* FindVnpuTemplate(api::Family family, std::string_view name);

// Upstream's name, such as "SeparateNPU".
std::string_view LevelName(api::Level level);

}  // namespace npud
