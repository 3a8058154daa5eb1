// What the simulated libdcmi.so remembers within a process, and the way that each call takes.
#pragma once

#include <functional>

#include "e2e/simulator/node.h"

namespace npud::sim {

enum class Api { kV1, kV2 };

// A chip as a caller names it: by card and device, or else by logic ID.
struct Address {
  static Address V1(int card, int device) { return {Api::kV1, card, device}; }
  static Address V2(int logic_id) { return {.api = Api::kV2, .logic_id = logic_id}; }

  Api api;
  int card = -1, device = -1, logic_id = -1;
};

struct Seen {
  int card, device, logic_id, physical_id;
};

struct Session {
  // The layer below reads the kernel's chips once, so only a new process finds a new one.
  List<Seen, dcmi::kMaxCards> known;
  bool kernel_asked;

  // What the last init made of them. A server's card that was not up is -1 and has no chips.
  List<int, dcmi::kMaxCards> cards;
  List<Seen, dcmi::kMaxCards> listed;
  bool board_known;
  bool in_container, in_vm, unprivileged;

  bool init_called, initialised, subscribed;
};

// A call that has passed its troubles, and has the node to itself.
struct Call {
  // Whether the board is one for this version. A library that knows no board takes it for
  // version 1.
  bool Speaks(Api api) const;
  // The listed chip with this address, or null.
  const Seen* Find(Address address) const;

  // These return the DCMI code of the failure, if any.
  // A question that the kernel answers, and whose answer for a dropped chip is `if_dropped`.
  int AskKernel(const Chip& chip, int if_dropped = dcmi::kBadParameter) const;
  // Messages, which take their time to fail.
  int AskChip(const Chip& chip);
  int AskMcu(const Chip& chip);

  Node& node;
  Session& session;
  bool driver_gone;
  bool beside_query;
  int64_t duration_ms = 0;
};

// The checks that come before the look at a call's address.
struct Gate {
  // The result, or dcmi::kOk to go on.
  std::function<int(const Call&)> refusal;
  // The body checks the version, if anything does.
  bool any_version = false;
};

int Init(Api api);

// These run `body` after the checks and troubles that all calls share. `name` is what injections
// match: the version 1 name without its prefix.
int OnNode(std::string_view name, const std::function<int(Call&)>& body);
int OnNode(Api api, std::string_view name, const std::function<int(Call&)>& body);
int OnChip(Address address, std::string_view name, const std::function<int(Call&, Chip&)>& body,
           const Gate& gate = {});

}  // namespace npud::sim
