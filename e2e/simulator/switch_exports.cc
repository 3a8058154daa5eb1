// The symbols of the simulated liblingqu-dcmi.so.
#include <atomic>

#include "e2e/simulator/behaviour.h"
#include "e2e/simulator/library.h"

namespace npud::dcmi {
namespace {

// This library's own codes.
constexpr int kCannotOpenDevice = -8004;
constexpr int kNotInitialised = -8009;
constexpr int kInitialisedTwice = -8017;

std::atomic<bool> initialised = false;
std::atomic<SwitchCallback> subscriber = nullptr;

int Admit(std::string_view call) {
  if (!initialised) return kNotInitialised;
  return sim::SufferTroubles(*sim::OwnNode(), call, sim::kEveryChip);
}

// A fault of a whole switch chip stands in for the same fault on its ports.
bool IsHidden(const sim::Node& node, const SwitchEvent& fault) {
  return fault.port != kWholeSwitchChip &&
         std::ranges::any_of(node.switch_faults, [&](const SwitchEvent& other) {
           return other.port == kWholeSwitchChip && other.chip == fault.chip &&
                  other.subtype == fault.subtype;
         });
}

}  // namespace

extern "C" {

int lq_dcmi_init() {
  sim::SharedNode* shared = sim::OwnNode();
  if (shared == nullptr || shared->With(sim::DriverIsGone) ||
      !std::filesystem::exists(shared->root() / "dev/lqdcmi_pcidev")) {
    return kCannotOpenDevice;
  }
  if (const int result = sim::SufferTroubles(*shared, "switch_init", sim::kEveryChip))
    return result;
  if (initialised.exchange(true)) return kInitialisedTwice;
  sim::DeliverEvents(*shared, &sim::Node::switch_events, [](SwitchEvent& event) {
    if (const SwitchCallback callback = subscriber) callback(&event);
  });
  return kOk;
}

int lq_dcmi_subscribe_fault_event(SwitchFilter /*filter*/, SwitchCallback callback) {
  if (const int result = Admit("switch_subscribe")) return result;
  subscriber = callback;
  return kOk;
}

int lq_dcmi_get_fault_info(unsigned capacity, unsigned* count, SwitchEvent* faults) {
  if (const int result = Admit("switch_get_fault_info")) return result;
  return sim::OwnNode()->With([&](const sim::Node& node) {
    if (capacity == 0) return kBadParameter;
    *count = 0;
    for (const SwitchEvent& fault : node.switch_faults) {
      if (*count < capacity && !IsHidden(node, fault)) faults[(*count)++] = fault;
    }
    return kOk;
  });
}

}  // extern "C"

}  // namespace npud::dcmi
