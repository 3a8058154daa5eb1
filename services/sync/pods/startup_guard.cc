#include "services/sync/pods/startup_guard.h"

#include <algorithm>

namespace npud::sync {

void StartupGuard::AddUnlessStatic(const Json& pod, Uids& uids) {
  const std::string source = TextAt(pod, "metadata", "annotations", "kubernetes.io/config.source");
  if (source != "file" && source != "http") uids.insert(TextAt(pod, "metadata", "uid"));
}

StartupGuard::Verdict StartupGuard::Judge(const Uids& listed, Instant now) {
  if (listed.empty()) {
    doubted_.clear();
    return Verdict::kNoneFromApiServer;
  }
  if (!whole_ || !std::ranges::includes(listed, *whole_)) {
    if (!std::ranges::includes(doubted_, listed)) doubted_since_ = now;
    doubted_ = listed;
    if (now - doubted_since_ < kSettleTime) return Verdict::kMayGrow;
  }
  whole_ = listed;
  doubted_.clear();
  return Verdict::kWhole;
}

void StartupGuard::OnDeleted(const std::string& uid) {
  if (whole_) whole_->erase(uid);
}

}  // namespace npud::sync
