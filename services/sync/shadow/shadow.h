// Shadow mode: the device-info ConfigMap is upstream's, and is compared with what npud would write.
#pragma once

#include "common/kube/informer.h"
#include "services/sync/shared/edit_forwarder.h"
#include "services/sync/shared/node_state.h"

namespace npud::sync {

class Shadow {
 public:
  // `state` must have hardware and holdings.
  Shadow(Loop& loop, const kube::Informer& device_info, rpc::Client& monitor,
         const NodeState& state);

  // Only those that have lasted: upstream takes seconds to notice anything.
  std::vector<std::string> differences() const;

 private:
  void Compare(const Json& config_map);
  void FollowReleases(const Json& config_map);

  const NodeState& state_;
  std::map<std::string, int> rounds_;  // For how many comparisons each difference has been there.
  std::set<int> once_isolated_;        // By upstream.
  EditForwarder releases_;
  Handle timer_;
};

}  // namespace npud::sync
