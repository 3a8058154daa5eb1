// kubelet lists its pods before it has heard from the API server, and then takes them in one by
// one. A list from that time would make running pods look gone, and their chips free.
#pragma once

#include <set>

#include "common/base/clock.h"
#include "common/kube/object.h"

namespace npud::sync {

class StartupGuard {
 public:
  using Uids = std::set<std::string>;
  enum class Verdict { kComplete, kMayGrow, kNoneFromApiServer };

  // The first list, or one that lacks a pod, counts once it has not grown for this long.
  static constexpr Duration kSettleTime = 500ms;

  // Static pods are there from the start, and so prove nothing.
  static void AddUnlessStatic(const Json& pod, Uids& uids);

  Verdict Observe(const Uids& listed, Instant now);
  // kubelet has said that the pod is gone, so a list without it is no surprise.
  void OnDeleted(const std::string& uid);

 private:
  std::optional<Uids> complete_;
  Uids unconfirmed_;
  Instant unconfirmed_since_;
};

}  // namespace npud::sync
