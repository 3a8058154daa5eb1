// What follows from the kind of board, as the driver's source tells the kinds apart.
#pragma once

#include <string>

#include "e2e/simulator/node.h"

namespace npud::sim {

// The chip is the host's own processor.
bool IsSocBoard(const Node& node);
// A PCIe card, as opposed to a server's baseboard or a module.
bool IsCardBoard(const Node& node);
bool IsDuo(const Chip& chip);
// An A5 that hangs on the unified bus, and so has no PCI address.
bool HasUnifiedBus(const Node& node);
// A 910B card that has no network port.
bool IsAtlas300IA2(const Node& node);
bool IsKunpengA3(const Node& node);
// Whether a BMC can reset the chips.
bool HasOutOfBandChannel(const Node& node);

// Whether the library would make a vNPU from this template, as a DCMI code.
int CheckTemplate(const Node& node, std::string_view name);

int BrotherCard(const Node& node, const Chip& chip);
bool ResetTogether(const Node& node, const Chip& a, const Chip& b);

struct PciAddress {
  unsigned bus, device;
};

// The chips of a Duo share one address, and those of a 310 card one bus.
PciAddress PciAddressOf(const Node& node, const Chip& chip);
dcmi::DieId DieIdOf(const Chip& chip);
std::string CpusOf(int numa_node);

}  // namespace npud::sim
