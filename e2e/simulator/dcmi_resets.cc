// The simulated libdcmi.so's calls about resets. A container is taken to be privileged.
#include <string>

#include "e2e/simulator/behaviour.h"
#include "e2e/simulator/dcmi_calls.h"
#include "e2e/simulator/in_flight.h"
#include "e2e/simulator/library.h"

namespace npud::sim {
namespace {

using dcmi::kNotPermitted;
using dcmi::kNotSupported;
using dcmi::kOk;

int MayReset(const Call& call, dcmi::ResetChannel channel) {
  const Node& node = call.node;
  const Session& session = call.session;
  if (session.unprivileged) return kNotPermitted;
  if (!session.in_container && !session.in_vm) return kOk;
  if (node.family == Family::k310B) return kNotPermitted;
  if (node.family == Family::k910B && IsCardBoard(node)) return kNotPermitted;
  const bool any_channel = node.family == Family::kA3 || HasUnifiedBus(node);
  if (channel != dcmi::kInBand && !any_channel) return kNotPermitted;
  // The later families ask the kernel whether the container is privileged.
  return node.family >= Family::k910B && call.driver_gone ? dcmi::kInternal : kOk;
}

int MayUseBmc(const Call& call) {
  const bool refused = call.session.unprivileged || call.session.in_vm ||
                       (call.session.in_container && !IsKunpengA3(call.node));
  return refused ? kNotPermitted : kOk;
}

// A 910B or A3 is reset only if the processes of every card can be listed, not just its own.
int ListAllProcesses(const Call& call) {
  if (call.node.family != Family::k910B && call.node.family != Family::kA3) return kOk;
  for (const Seen& seen : call.session.listed) {
    if (const int failure = call.AskKernel(ChipOf(call.node, seen.physical_id))) return failure;
  }
  return kOk;
}

int OnBmc(Address address, std::string_view name, const std::function<int(Call&, Chip&)>& body) {
  const auto checked = [&](Call& call, Chip& chip) {
    if (IsDuo(chip) && address.device != 0) return kNotSupported;
    return HasOutOfBandChannel(call.node) ? body(call, chip) : kNotSupported;
  };
  return OnChip(address, name, checked, {MayUseBmc});
}

void SetPrepared(Node& node, const Chip& chip, bool prepared) {
  for (Chip& member : node.chips) {
    if (ResetTogether(node, chip, member)) member.prepared = prepared;
  }
}

int CheckOutOfBand(Call& call, const Chip& chip) {
  if (!HasOutOfBandChannel(call.node)) return kNotSupported;
  if (!chip.prepared) {
    RecordBreach(call.node, "chip " + std::to_string(chip.physical_id) +
                                " was reset out of band without a pre-reset");
  }
  return kOk;
}

int CheckInBand(const Call& call) {
  if (IsSocBoard(call.node)) return kNotSupported;
  return ListAllProcesses(call);
}

}  // namespace

int ResetChip(Address address, dcmi::ResetChannel channel) {
  // On an A5, version 1 takes a device that the card does not have for logic ID 0.
  const auto is_a5 = [](const Node& node) { return node.family == Family::kA5; };
  if (address.device > 0 && OwnNode() && OwnNode()->With(is_a5)) address = Address::V2(0);
  const auto reset = [&](Call& call, Chip& chip) {
    if (address.api == Api::kV2 && !call.Speaks(Api::kV2)) return kNotSupported;
    if (IsDuo(chip) && address.device != 0) return kNotSupported;
    if (channel != dcmi::kInBand && channel != dcmi::kOutOfBand) return kNotSupported;
    const int refusal = channel == dcmi::kInBand ? CheckInBand(call) : CheckOutOfBand(call, chip);
    if (refusal != kOk) return refusal;
    if (call.driver_gone) return dcmi::kIoctlFailed;
    return call.beside_query ? dcmi::kBadParameter : Reset(call.node, chip, channel);
  };
  const Gate gate = {[&](const Call& call) {
                       return address.api == Api::kV1 && !call.session.initialised
                                  ? kNotSupported
                                  : MayReset(call, channel);
                     },
                     true};
  const int result = OnChip(address, "set_device_reset", reset, gate);
  if (result == kOk) OwnNode()->Change([](Node&) {});  // wakes the event thread
  return result;
}

int GetOutOfBandState(Address address, int* state) {
  return OnBmc(address, "get_device_outband_channel_state", [&](Call&, Chip&) {
    *state = 1;
    return kOk;
  });
}

int PrepareReset(Address address) {
  return OnBmc(address, "pre_reset_soc", [](Call& call, const Chip& chip) {
    if (const int failure = ListAllProcesses(call)) return failure;
    if (call.beside_query) return dcmi::kBadParameter;
    SetPrepared(call.node, chip, true);
    return kOk;
  });
}

int Rescan(Address address) {
  return OnBmc(address, "rescan_soc", [](Call& call, const Chip& chip) {
    SetPrepared(call.node, chip, false);
    return kOk;
  });
}

}  // namespace npud::sim
