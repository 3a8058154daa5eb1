// Chooses the chips for one container when no scheduler has.
//
// In order of weight, the choice
//   1. spans as few groups as it can;
//   2. across rings, takes the same number from each, and chips that face each other;
//   3. breaks up the groups with the fewest free chips, leaving the largest free;
//   4. avoids chips whose network link is bad;
//   5. spans as few NUMA nodes as it can;
//   6. has the lowest IDs.
#pragma once

#include <vector>

#include "common/npu/board.h"

namespace npud::plugin {

struct FreeChip {
  int id;
  int numa_node = -1;
  bool link_ok = true;
  bool required = false;
};

// Physical IDs, ascending. There must be at least `size` chips, and at most `size` required ones.
std::vector<int> Place(const Wiring& wiring, std::vector<FreeChip> chips, int size);

// Whether fewer groups could have held that many chips.
bool IsSplit(const Wiring& wiring, const std::vector<int>& chips);

}  // namespace npud::plugin
