// What simulated hardware does, whether a driver call or an injection sets it off.
#pragma once

#include <filesystem>
#include <string>

#include "e2e/simulator/board.h"
#include "e2e/simulator/shared_node.h"

namespace npud::sim {

// Majors from the range that Linux keeps for experiments, so that no real device is behind them.
inline constexpr unsigned kChipMajor = 60;
inline constexpr unsigned kVnpuMajor = 61;
inline constexpr unsigned kManagementMajor = 62;

inline constexpr int kEveryChip = -1;

// A character device where that is allowed, and otherwise an empty file.
void MakeDeviceNode(const std::filesystem::path& path, unsigned major, unsigned minor);
// Makes or removes the device nodes of the chips and their vNPUs.
void UpdateChipNodes(const std::filesystem::path& root, const Node& node);
// The kernel leaves no gap for a chip that is missing, and numbers one that comes late last.
void CloseUpLogicIds(Node& node);

// Counts the call. Hangs or delays as the node's troubles say, and returns the injected result, or
// dcmi::kOk. `chip` is a physical ID, or kEveryChip for a call that names none.
int SufferTroubles(SharedNode& shared, std::string_view call, int chip);

// The kernel's part of these calls, without the library's own refusals. They return a DCMI code.
int CreateVnpu(const std::filesystem::path& root, Node& node, Chip& chip,
               std::string_view template_name, Vnpu& created);
int DestroyVnpu(const std::filesystem::path& root, Chip& chip, uint32_t id);
int Reset(Node& node, Chip& chip, dcmi::ResetChannel channel);

// Whether a message to the chip, or through it to its MCU, gets an answer.
inline bool Answers(const Chip& chip) { return !chip.dropped && !chip.dead && !chip.booting; }

Chip& ChipOf(Node& node, int physical_id);  // throws if there is none
int AiCoresOf(const Vnpu& vnpu);

// Ends the boot of the chip's whole reset group, without its faults.
void BootGroup(Node& node, const Chip& chip);

}  // namespace npud::sim
