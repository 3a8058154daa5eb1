// The simulated libdcmi.so behind its two versions: each call once, whichever way it names a chip.
#pragma once

#include "e2e/simulator/session.h"

namespace npud::sim {

// The node, and IDs.
int GetVersion(Api api, char* text, unsigned size);
int Subscribe(Api api, dcmi::EventCallback callback);
int ConvertId(Api api, int Seen::* from, unsigned id, int Seen::* to, unsigned* converted);

// A chip's identity.
int GetChipInfo(Address address, dcmi::ChipInfoV2* info);
int GetBoardInfo(Address address, dcmi::BoardInfo* info);
int GetMainboard(Address address, unsigned* id);
int GetProduct(Address address, char* text, int size);
int GetInfo(Address address, dcmi::InfoTopic topic, dcmi::InfoItem item, void* buffer,
            const unsigned* size);
int GetDieId(Address address, dcmi::DieType type, dcmi::DieId* id);
int GetPcie(Address address, dcmi::PcieInfo* info);
int GetAffinity(Address address, char* text, int* length);
int GetIp(Address address, dcmi::PortType type, int port, dcmi::IpAddress* ip);

// Its state.
int GetHealth(Address address, unsigned* health);
int GetFaultCodes(Address address, int* count, unsigned* codes, unsigned capacity);
int GetHbm(Address address, dcmi::HbmInfo* info);
int GetUtilization(Address address, dcmi::Utilization kind, unsigned* percent);
int GetProcesses(Address address, dcmi::ProcessInfo* processes, int* count);
int GetBootStatus(Address address, dcmi::BootStatus* status);

// In dcmi_vnpus.cc.
int GetVnpuInfo(Call& call, Chip& chip, dcmi::InfoItem item, void* buffer, unsigned size);
int AddVnpu(Address address, const dcmi::VnpuRequest* request, dcmi::VnpuCreated* created);
int RemoveVnpu(Address address, unsigned id);

// In dcmi_resets.cc.
int ResetChip(Address address, dcmi::ResetChannel channel);
int GetOutOfBandState(Address address, int* state);
int PrepareReset(Address address);
int Rescan(Address address);

}  // namespace npud::sim
