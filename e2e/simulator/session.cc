#include "e2e/simulator/session.h"

#include <thread>
#include <utility>

#include "e2e/simulator/behaviour.h"
#include "e2e/simulator/in_flight.h"
#include "e2e/simulator/library.h"
#include "e2e/simulator/listing.h"
#include "e2e/simulator/surroundings.h"

namespace npud::sim {
namespace {

using dcmi::kNotSupported;
using dcmi::kOk;

constexpr int kMcuTries = 10;
// The layer below's own code, which dcmiv2_init passes on as it is.
constexpr int kHalIoctlFailed = 17;

Session session;  // guarded by the node's lock

Api ApiOf(const Node& node) { return node.family == Family::kA5 ? Api::kV2 : Api::kV1; }

// `admit` says whether the call goes ahead, and which chip it is for.
int Run(std::string_view name, const std::function<int(const Call&, int& chip)>& admit,
        const std::function<int(Call&, int chip)>& body) {
  SharedNode* shared = OwnNode();
  if (!shared) return dcmi::kInternal;
  int chip = kEveryChip;
  int result = shared->With([&](Node& node) {
    session.init_called = session.init_called || name == "init";
    if (!session.init_called) RecordBreach(node, std::string(name) + " was called before init");
    return admit ? admit({node, session, DriverIsGone(node)}, chip) : kOk;
  });
  const InFlight flight(*shared, name, chip);
  if (result == kOk) result = SufferTroubles(*shared, name, chip);
  if (result != kOk) return result;
  int64_t duration_ms = 0;
  shared->With([&](Node& node) {
    Call call{node, session, DriverIsGone(node), flight.beside_query()};
    result = body(call, chip);
    duration_ms = call.duration_ms;
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(duration_ms));
  return result;
}

int AskForBoard(Call& call, Api api, const std::filesystem::path& root) {
  if (call.driver_gone && session.kernel_asked) {
    return api == Api::kV1 ? dcmi::kIoctlFailed : kHalIoctlFailed;
  }
  if (call.driver_gone || !std::filesystem::exists(root / "dev/davinci_manager")) {
    return dcmi::kInternal;
  }
  if (call.node.system_on_chip && !(IsRunning(root, "slogd") && IsRunning(root, "dmp_daemon"))) {
    return dcmi::kInternal;
  }
  if (!session.kernel_asked) MarkRunning(root, kDriverUser);
  if (const int failure = FindChips(call)) return failure;
  return api == ApiOf(call.node) ? kOk : kNotSupported;
}

// Each init starts afresh, so one that fails leaves the library without chips.
int Initialise(Call& call, Api api) {
  const std::filesystem::path& root = OwnNode()->root();
  session.cards.clear();
  session.listed.clear();
  session.board_known = session.in_container = session.in_vm = session.unprivileged = false;
  if (const int failure = AskForBoard(call, api, root)) return failure;
  session.in_container = InContainer(root);
  session.in_vm = call.node.virtual_machine && CanRun(root, kDmidecode);
  session.unprivileged = IsUnprivileged(root);
  ListCards(call, root);
  session.board_known = session.initialised = true;
  return kOk;
}

}  // namespace

bool Call::Speaks(Api api) const { return api == (session.board_known ? ApiOf(node) : Api::kV1); }

const Seen* Call::Find(Address address) const {
  return session.listed.Find([&](const Seen& other) {
    return address.api == Api::kV2 ? other.logic_id == address.logic_id
                                   : other.card == address.card && other.device == address.device;
  });
}

int Call::AskKernel(const Chip& chip, int if_dropped) const {
  if (driver_gone) return dcmi::kIoctlFailed;
  return chip.dropped ? if_dropped : kOk;
}

int Call::AskChip(const Chip& chip) {
  if (Answers(chip) && !driver_gone) return kOk;
  duration_ms += node.message_timeout_ms;
  return dcmi::kSendFailed;
}

// The pauses between the tries add up to two thirds of a message's timeout.
int Call::AskMcu(const Chip& chip) {
  int failure = kOk;
  for (int tries = 0; tries < kMcuTries; ++tries) failure = AskChip(chip);
  if (failure == kOk && !chip.mcu_silent) return kOk;
  duration_ms += node.message_timeout_ms * 2 / 3;
  return failure == kOk ? dcmi::kInternal : failure;
}

int Init(Api api) {
  return OnNode("init", [&](Call& call) { return Initialise(call, api); });
}

int OnNode(std::string_view name, const std::function<int(Call&)>& body) {
  return Run(name, nullptr, [&](Call& call, int) { return body(call); });
}

int OnNode(Api api, std::string_view name, const std::function<int(Call&)>& body) {
  return OnNode(name, [&](Call& call) { return call.Speaks(api) ? body(call) : kNotSupported; });
}

int OnChip(Address address, std::string_view name, const std::function<int(Call&, Chip&)>& body,
           const Gate& gate) {
  const auto admit = [&](const Call& call, int& chip) {
    const Seen* seen = call.Find(address);
    if (seen) chip = seen->physical_id;
    if (const int refusal = gate.refusal ? gate.refusal(call) : kOk) return refusal;
    if (!gate.any_version && !(call.Speaks(address.api) && session.initialised))
      return kNotSupported;
    return seen ? kOk : dcmi::kBadParameter;
  };
  return Run(name, admit,
             [&](Call& call, int chip) { return body(call, ChipOf(call.node, chip)); });
}

}  // namespace npud::sim
