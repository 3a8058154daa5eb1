// Patches each pod that lacks any of its annotations, by UID, so never a later pod of its name.
#pragma once

#include "common/kube/client.h"
#include "common/kube/work_queue.h"
#include "services/sync/shared/node_state.h"

namespace npud::sync {

class PodAnnotator {
 public:
  explicit PodAnnotator(kube::Client& client);

  void Update(const NodeState& state, const std::vector<Json>& pods, const std::string& node_ip);

 private:
  struct Patch {
    kube::Ref pod;
    JsonObject annotations;
    // The pod as we saw it. Until we see another version, the same patch is not sent again.
    std::string version;
    bool sent = false;
  };

  Async<absl::Status> Send(const std::string& key);

  kube::Client& client_;
  std::map<std::string, Patch> patches_;  // By "namespace/name UID".
  kube::WorkQueue queue_;
};

}  // namespace npud::sync
