// kubelet lists its pods before it has heard from the API server, and then takes them in one by
// one. A list from that time would make running pods look gone, and their chips free.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "common/base/clock.h"
#include "common/base/json.h"

namespace npud::sync {

class StartupGuard {
 public:
  using Uids = std::set<std::string>;
  enum class Verdict { kWhole, kMayGrow, kNoneFromApiServer };

  // For this long a list that is the first, or lacks a pod, must not have grown.
  static constexpr Duration kSettleTime = 500ms;

  // Static pods are there from the start, and so show nothing.
  static void AddUnlessStatic(const Json& pod, Uids& uids);

  Verdict Judge(const Uids& listed, Instant now);
  // kubelet has said that the pod is gone, so a list without it is no surprise.
  void OnDeleted(const std::string& uid);

 private:
  std::optional<Uids> whole_;
  Uids doubted_;
  Instant doubted_since_;
};

}  // namespace npud::sync
