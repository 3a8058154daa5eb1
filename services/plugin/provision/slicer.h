// Has the monitor cut vNPUs on demand, and destroy them once their holdings have ended.
//
// The intent is on disk before a vNPU is made, so a crash leaks none. A vNPU that npud did not make
// for a pod is never destroyed.
#pragma once

#include "common/base/backoff.h"
#include "services/plugin/ledger/ledger_store.h"
#include "services/plugin/ports/condition.h"

namespace npud::plugin {

class Slicer {
 public:
  Slicer(Loop& loop, const NodeState& node, const Ports& ports, LedgerStore& store)
      : loop_(loop), node_(node), ports_(ports), store_(store) {}

  // Readies the chips of a holding that is in the ledger: waits for their leftovers to go, then
  // cuts the slice, or checks that whole chips are whole. One holding at a time.
  Async<absl::Status> Prepare(api::Holding& holding);

  // Destroys leftovers, and forgets those that are gone. Call when the ledger or the hardware has
  // changed.
  void CollectGarbage();

 private:
  std::optional<uint32_t> FindVnpu(const api::Slice& slice) const;
  void UpdateLeftovers();
  Async<> DestroyOne();
  Async<absl::Status> Cut(api::Holding& holding);

  Loop& loop_;
  const NodeState& node_;
  const Ports& ports_;
  LedgerStore& store_;
  // A vNPU that is being made would look like a leftover whose creation was cut short.
  bool cutting_ = false;
  Backoff backoff_{10ms, 30s};
  Condition collected_;
  Handle expiry_;
  SingleFlight destroy_{loop_, [this] { return DestroyOne(); }};
};

}  // namespace npud::plugin
