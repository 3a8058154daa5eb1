// What differs between the boards and products of one family, as tables, and what follows from it.
#pragma once

#include "common/npu/family.h"

namespace npud {

struct BoardTraits {
  bool has_hccs = true;
  // The accelerator-type label and the cardType annotation; may be empty.
  std::string_view accelerator_type;
  std::string_view card_type;
  // The rest is for A5. Cards may be joined in a mesh of four.
  bool mesh = false;
  // Without this, the super-pod's type chooses the topology file.
  std::string_view topology;
  int chip_slots = 8;
  // It has ports to the other nodes of its super-pod, when it is in a rack and when it is not.
  bool uplinks_in_rack = false;
  bool uplinks_alone = false;
};

const BoardTraits& BoardTraitsOf(const api::Board& board);

struct ProductTraits {
  std::string_view name;
  // On a 310P, if it tells the product.
  uint32_t board_id = 0;
  // Its resource under mixed insert, if it has one.
  std::string_view mixed_insert_type;
  // An Atlas 300I Duo: two chips that are reset together, through the first, and never sliced.
  bool two_chips = false;
  // It has device nodes and files of its own, and Ascend Docker Runtime does not know it.
  bool system_on_chip = false;
};

const ProductTraits& ProductOf(const api::Chip& chip);
// Whether the node has chips, and all their products have this trait.
bool AllProductsAre(const api::Hardware& hardware, bool ProductTraits::* trait);
// Empty if only the driver can tell.
std::string_view ProductNameOf(const api::Board& board);

inline constexpr std::string_view kSystemOnChipDeviceNodes =
    "vpc vdec sys spi_smbus user_config ts_aisle svm0 log_drv memory_bandwidth upgrade "
    "event_sched? xsmem_dev?";

// A virtual machine that was given a vNPU sees it as a chip of its own.
bool IsVirtual(const api::Board& board);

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

}  // namespace npud
