// The simulated libdcmi.so behind its two versions: each call once, whichever way it names a chip.
#pragma once

#include <functional>

#include "e2e/simulator/node.h"

namespace npud::sim {

enum class Api { kV1, kV2 };

// A chip as a caller names it.
struct Address {
  Api api;
  int card = -1;
  int device = -1;
  int logic_id = -1;  // used if there is no card
};

// What init saw. Chips that come later stay unknown to this process.
struct Seen {
  int card, device, logic_id, physical_id;
  bool readable;
};

int Init(Api api);

// Runs `body` after the checks and troubles that all calls share. `call` is what injections match:
// the version 1 name without its prefix.
int OnNode(Api api, std::string_view call,
           const std::function<int(Node&, const List<Seen, 64>&)>& body);
int OnChip(Address address, std::string_view call, const std::function<int(Node&, Chip&)>& body);

int GetVersion(Api api, char* text, unsigned size);
int Subscribe(Api api, dcmi::EventCallback callback);
int GetPhysicalId(Address address, unsigned* id);
int GetChipInfo(Address address, dcmi::ChipInfo* info);
int GetBoardInfo(Address address, dcmi::BoardInfo* info);
int GetMainboard(Address address, unsigned* id);
int GetInfo(Address address, dcmi::InfoTopic topic, dcmi::InfoItem item, void* buffer,
            const unsigned* size);
int GetHealth(Address address, unsigned* health);
int GetFaultCodes(Address address, int* count, unsigned* codes, unsigned capacity);
int GetHbm(Address address, dcmi::HbmInfo* info);
int GetUtilization(Address address, dcmi::Utilization kind, unsigned* percent);
int GetProcesses(Address address, dcmi::ProcessInfo* processes, int* count);
int GetDieId(Address address, dcmi::DieType type, dcmi::DieId* id);
int GetPcie(Address address, dcmi::PcieInfo* info);
int GetAffinity(Address address, char* text, int* length);
int ResetChip(Address address, dcmi::ResetChannel channel);
int GetBootStatus(Address address, dcmi::BootStatus* status);

// Copies `text` and a NUL, if the buffer has the driver's minimum size.
int CopyText(std::string_view text, char* buffer, size_t size, size_t minimum);

}  // namespace npud::sim
