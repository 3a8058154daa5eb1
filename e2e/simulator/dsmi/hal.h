// What every call of the simulated HAL goes through: this process's chips, and the way to each.
#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "e2e/simulator/behaviour.h"
#include "e2e/simulator/dsmi/abi.h"
#include "e2e/simulator/library.h"

namespace npud::dsmi {

enum class Route {
  kHost,     // answered from the host's records, even for a chip that is down
  kMessage,  // to the chip, and slow to fail
};

// Whether this is a step of a library call that began long ago. A caller may go on beside such a
// call, but the HAL sees only the step.
enum class Stage { kEarly, kLate };

struct Table {
  int result;
  // Physical IDs, by logic ID.
  std::vector<int> chips;
};

// The chips that this process may use, numbered without gaps. Read once, and never again.
Table ChipTable();
std::optional<int> PhysicalIdOf(int chip);
std::optional<int> LogicIdOf(int physical_id);

// These run `body` with the node to itself. `call` is the name that troubles know it by.
int OnNode(std::string_view call, const std::function<int(sim::Node&)>& body);
int OnChip(int chip, std::string_view call, Route route,
           const std::function<int(sim::Node&, sim::Chip&)>& body, Stage stage = Stage::kEarly);

// The HAL's code that the library turns into this one of DCMI's.
int FromDcmi(int code);

// Whether the host knows that the chip is not running. A dead one still counts as booted.
inline bool IsDown(const sim::Chip& chip) { return chip.dropped || chip.booting; }
bool InPlainContainer();

}  // namespace npud::dsmi
