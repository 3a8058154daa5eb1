// The symbols of the simulated liblingqu-dcmi.so.
#include <atomic>

#include "e2e/simulator/behaviour.h"
#include "e2e/simulator/library.h"

namespace npud::dcmi {
namespace {

std::atomic<bool> initialised = false;
std::atomic<SwitchCallback> subscriber = nullptr;

int Admit(std::string_view call) {
  if (!initialised || sim::OwnNode()->With(sim::DriverIsGone)) return kInternal;
  return sim::SufferTroubles(*sim::OwnNode(), call, sim::kEveryChip);
}

}  // namespace

extern "C" {

int lq_dcmi_init() {
  sim::SharedNode* shared = sim::OwnNode();
  if (!shared) return kInternal;
  if (const int result = sim::SufferTroubles(*shared, "switch_init", sim::kEveryChip))
    return result;
  if (initialised.exchange(true)) return kOccupied;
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
    *count = std::min<size_t>(capacity, node.switch_faults.size());
    std::copy_n(node.switch_faults.begin(), *count, faults);
    return kOk;
  });
}

}  // extern "C"

}  // namespace npud::dcmi
