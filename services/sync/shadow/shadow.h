// Shadow mode: the device-info ConfigMap is upstream's, and is compared with what npud would write.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/kube/informer.h"
#include "common/rpc/client.h"
#include "services/sync/shared/node_state.h"

namespace npud::sync {

class Shadow {
 public:
  // The view must know hardware and holdings.
  Shadow(Loop& loop, const kube::Cache& device_info, rpc::Client& monitor, const View& view);

  // Only those that have lasted: upstream takes seconds to notice anything.
  std::vector<std::string> differences() const;

 private:
  void Compare(const Json& config_map);
  void FollowReleases(const Json& config_map);

  rpc::Client& monitor_;
  const View& view_;
  std::map<std::string, int> rounds_;  // For how many comparisons each difference has been there.
  std::set<int> isolated_upstream_;
  std::map<int, Handle> releases_;
  Handle timer_;
};

}  // namespace npud::sync
