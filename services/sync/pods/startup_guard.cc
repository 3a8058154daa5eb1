#include "services/sync/pods/startup_guard.h"

#include <algorithm>

namespace npud::sync {

void StartupGuard::AddUnlessStatic(const Json& pod, Uids& uids) {
  const std::string source = TextAt(pod, "metadata", "annotations", "kubernetes.io/config.source");
  if (source != "file" && source != "http") uids.insert(kube::UidOf(pod));
}

StartupGuard::Verdict StartupGuard::Observe(const Uids& listed, Instant now) {
  if (listed.empty()) {
    unconfirmed_.clear();
    return Verdict::kNoneFromApiServer;
  }
  if (!complete_ || !std::ranges::includes(listed, *complete_)) {
    if (!std::ranges::includes(unconfirmed_, listed)) unconfirmed_since_ = now;
    unconfirmed_ = listed;
    if (now - unconfirmed_since_ < kSettleTime) return Verdict::kMayGrow;
  }
  complete_ = listed;
  unconfirmed_.clear();
  return Verdict::kComplete;
}

void StartupGuard::OnDeleted(const std::string& uid) {
  if (complete_) complete_->erase(uid);
}

}  // namespace npud::sync
