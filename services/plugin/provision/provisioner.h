// Makes what a holding needs before its container may start, and removes it afterwards.
#pragma once

#include <set>

#include "services/plugin/provision/slicer.h"

namespace npud::plugin {

class Provisioner {
 public:
  Provisioner(Loop& loop, const NodeState& node, const Ports& ports, LedgerStore& store)
      : node_(node),
        ports_(ports),
        store_(store),
        slicer_(loop, node, ports, store),
        files_(loop) {}

  // Completes a holding that is in the ledger; one at a time. A soft share needs its `pod`.
  Async<absl::StatusOr<v1beta1::ContainerSetup>> Provision(api::Holding& holding,
                                                           const api::Pod* pod);
  // Removes the vNPUs and quota files of ended holdings.
  void CollectGarbage();

 private:
  Async<absl::Status> WriteQuota(api::Holding& holding, const api::Pod& pod);

  const NodeState& node_;
  const Ports& ports_;
  LedgerStore& store_;
  Slicer slicer_;
  Worker files_;
  // The quota folders that the last sweep spared.
  std::optional<std::set<std::string>> spared_;
};

}  // namespace npud::plugin
