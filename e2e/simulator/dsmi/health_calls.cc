// Health, fault codes and events, and the resets that end them.
#include <atomic>
#include <set>

#include "e2e/simulator/dsmi/hal.h"

namespace npud::dsmi {
namespace {

using namespace sim;
using namespace std::chrono_literals;

constexpr unsigned kCriticalHealth = 3;
constexpr std::string_view kReset = "set_device_reset";

// The library takes seconds over its own preparations before it gets here.
int OnChipToReset(int chip, std::string_view call, const std::function<int(Node&, Chip&)>& body) {
  const int result = OnChip(chip, call, Route::kHost, body, Stage::kLate);
  if (result == kOk) OwnNode()->Change([](Node&) {});  // wakes the event threads
  return result;
}

// The kernel holds the chips in reset for 3 s, or for 5 s where HCCS joins them. It does not wait
// for their boot.
int ResetWhole(int chip) {
  bool linked = false;
  const int result = OnChipToReset(std::max(chip, 0), kReset, [&](Node& node, Chip& found) {
    linked = node.reset_group > 1;
    return FromDcmi(Reset(node, found, dcmi::kInBand));
  });
  if (result == kOk) std::this_thread::sleep_for(linked ? 5s : 3s);
  return result;
}

// On A3 the library flags the group's chips, and then resets card by card. The simulator resets the
// group as one, at the first card.
int TakeStep(int chip, ResetStep step) {
  static std::set<int> flagged;  // guarded by the node's lock
  const std::string_view call = step == ResetStep::kSetFlag ? kReset : "take_reset_step";
  return OnChipToReset(chip, call, [&](Node& node, Chip& found) {
    if (step == ResetStep::kSetFlag) flagged.insert(chip);
    if (step == ResetStep::kClearFlag) flagged.erase(chip);
    if (step != ResetStep::kReset || !flagged.contains(chip)) return kOk;
    flagged.clear();
    return FromDcmi(Reset(node, found, dcmi::kInBand));
  });
}

}  // namespace

extern "C" {

int dsmi_get_device_health(int chip, unsigned* health) {
  *health = dcmi::kNone;
  // That is the answer for a chip outside the list. One that has left the bus is "not ready".
  if (!PhysicalIdOf(chip)) return kOk;
  return OnChip(chip, "get_device_health", Route::kHost, [&](Node&, const Chip& found) {
    if (found.absent) return kOk;
    if (IsDown(found)) return kTryAgain;
    *health = found.dead ? kCriticalHealth : 0;
    for (const Fault& fault : found.faults) *health = std::max<unsigned>(*health, fault.severity);
    return kOk;
  });
}

int dsmi_get_device_errorcode(int chip, int* count, unsigned* codes) {
  *count = 0;
  return OnChip(chip, "get_device_errorcode", Route::kHost, [&](Node&, const Chip& found) {
    if (IsDown(found)) return kInternal;
    for (const Fault& fault : found.faults) codes[(*count)++] = fault.code;
    return kOk;
  });
}

int dsmi_get_device_boot_status(int chip, int* status) {
  *status = 0;
  return OnChip(chip, "get_device_boot_status", Route::kHost, [&](Node&, const Chip& found) {
    if (found.dropped) return kNoDevice;
    if (!found.booting) *status = dcmi::kReady;
    return kOk;
  });
}

int dsmi_subscribe_fault_event(int /*chip*/, dcmi::EventFilter, dcmi::EventCallback callback) {
  static std::atomic<bool> tried = false;
  // The mark stays after a refusal, so no retry in this process can succeed.
  if (tried.exchange(true)) return kOccupied;
  const int result = OnNode("subscribe_fault_event", [](const Node& node) {
    return node.subscribers_full ? kOccupied : kOk;
  });
  if (result != kOk) return result;
  DeliverEvents(*OwnNode(), &Node::events, [callback](const ChipEvent& event) {
    const std::optional<int> chip = LogicIdOf(OwnNode()->With([&](Node& node) {
      const auto raised_it = [&](const Chip& other) {
        return std::cmp_equal(other.logic_id, event.logic_id);
      };
      return node.chips.Find(raised_it)->physical_id;
    }));
    if (!chip) return;
    dcmi::Event buffer = {.code = event.fault.code,
                          .logic_id = static_cast<uint16_t>(*chip),
                          .severity = event.fault.severity,
                          .assertion = event.assertion};
    callback(&buffer);
  });
  return kOk;
}

int dsmi_hot_reset_atomic(int chip, ResetStep step) {
  if (const int result = ChipTable().result) return result;
  if (InPlainContainer()) return kNoDevice;  // EPERM, which this call leaves unconverted
  return step == ResetStep::kWhole ? ResetWhole(chip) : TakeStep(chip, step);
}

}  // extern "C"

}  // namespace npud::dsmi
