// Finds the pod that kubelet is admitting, waiting for news if need be. One search at a time.
#pragma once

#include "services/plugin/device_plugin/volcano/admissions.h"
#include "services/plugin/ledger/auditor.h"

namespace npud::plugin {

class PodFinder {
 public:
  // Has the node's pods updated by a consistent read. False if that failed.
  using RefreshPods = std::function<Async<bool>()>;

  // It only reads the first three, which their owners keep up to date.
  PodFinder(Loop& loop, const NodeState& node, const api::Holdings& holdings, const Audit& audit,
            RefreshPods refresh)
      : loop_(loop),
        node_(node),
        holdings_(holdings),
        audit_(audit),
        refresh_(std::move(refresh)) {}

  // The audit must have begun after kubelet called, which was at `start`.
  Async<absl::StatusOr<Admission>> Find(std::string type, int size, Instant start,
                                        Instant deadline);
  // Call when the pods or the audit have changed.
  void OnNews() const { news_.Notify(); }

  Async<bool> Refresh() const { return refresh_(); }
  Admissions& admissions() { return admissions_; }

 private:
  Async<> KeepRefreshing(Duration pause);
  absl::StatusOr<Admission> Identify(const std::string& type, int size) const;

  Loop& loop_;
  const NodeState& node_;
  const api::Holdings& holdings_;
  const Audit& audit_;
  RefreshPods refresh_;
  Admissions admissions_;
  // Of this search: some consistent read has worked; the last one has failed.
  bool fresh_ = false;
  bool api_unreachable_ = false;
  Condition news_;
  Handle refreshing_;
};

}  // namespace npud::plugin
