// Everything that a process needs of one Kubernetes cluster: caches, direct requests and Events.
//
//   ASSIGN_OR_RETURN(auto cluster, Cluster::Connect(loop, endpoint, options));
//   node_ = cluster->Watch({.scope = {.kind = kNode, .name = name}}, [this] { OnNode(); });
#pragma once

#include <memory>

#include "common/kube/informer.h"
#include "common/kube/client.h"
#include "common/kube/kubeconfig.h"
#include "common/kube/event_recorder.h"

namespace npud::kube {

class Cluster {
 public:
  struct Options {
    Client::Options client;
    EventRecorder::Options events;
  };

  // Sends nothing yet, so it succeeds while the server is down.
  static absl::StatusOr<std::unique_ptr<Cluster>> Connect(Loop& loop, const Endpoint& endpoint,
                                                          Options options);

  // The watch lasts as long as the cache, which must not outlive the cluster.
  std::unique_ptr<Cache> Watch(Cache::Options options, Task on_change);

  Client& client() { return client_; }
  EventRecorder& events() { return events_; }

 private:
  Cluster(Loop& loop, HttpClient http, Options options);

  Loop& loop_;
  Client client_;
  EventRecorder events_;
};

}  // namespace npud::kube
