// The files through which a pod's runtime library learns its soft share of a chip. They are written
// and removed off the loop.
#pragma once

#include <set>

#include "services/plugin/ledger/ledger_store.h"

namespace npud::plugin {

class QuotaFiles {
 public:
  QuotaFiles(Loop& loop, const NodeState& node, LedgerStore& store)
      : node_(node), store_(store), disk_(loop) {}

  // Writes the pod's quota file and the chip's common one, and records the folder in the holding.
  Async<absl::Status> Write(api::Holding& holding, const api::Pod& pod);
  // Removes the quota files that are out of use, and the folders that this leaves empty.
  void CollectGarbage();

 private:
  const NodeState& node_;
  LedgerStore& store_;
  Worker disk_;
  // The folders that the last sweep spared.
  std::optional<std::set<std::string>> spared_;
};

void AddQuotaMounts(const api::Holding& holding, const NodeState& node,
                    v1beta1::ContainerSetup& setup);

}  // namespace npud::plugin
