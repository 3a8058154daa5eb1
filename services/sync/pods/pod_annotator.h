// Patches each pod that lacks any of its annotations, by UID: a namesake is never touched.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/kube/client.h"
#include "common/kube/work_queue.h"
#include "services/sync/shared/node_state.h"

namespace npud::sync {

class PodAnnotator {
 public:
  PodAnnotator(Loop& loop, kube::Client& client);

  void Update(const View& view, const std::vector<Json>& pods, const std::string& node_ip);

 private:
  struct Patch {
    kube::Ref pod;
    JsonObject annotations;
    // The pod as we saw it. Until we see another version, the same patch is not sent again.
    std::string version;
    bool sent = false;
  };

  std::optional<Handle> Send(const std::string& key, const kube::WorkQueue::Done& done);

  kube::Client& client_;
  std::map<std::string, Patch> patches_;  // By "namespace/name UID".
  kube::WorkQueue queue_;
};

}  // namespace npud::sync
