// Everything that a process needs of one Kubernetes cluster: caches, direct requests and Events.
//
//   ASSIGN_OR_RETURN(auto cluster, Cluster::Connect(loop, endpoint, options));
//   node_ = cluster->Watch({.scope = {.kind = kNode, .name = name}}, [this] { OnNode(); });
#pragma once

#include <memory>
#include <vector>

#include "common/kube/cache.h"
#include "common/kube/client.h"
#include "common/kube/endpoint.h"
#include "common/kube/event_recorder.h"

namespace npud::kube {

class Cluster {
 public:
  struct Options {
    Client::Options client;
    EventRecorder::Options events;
    // Get asks the server for these, whatever is being watched.
    std::vector<Kind> uncached = {kSecret};
  };

  // Sends nothing yet, so it succeeds while the server is down.
  static absl::StatusOr<std::unique_ptr<Cluster>> Connect(Loop& loop, const Endpoint& endpoint,
                                                          Options options);

  // The watch lasts as long as the cache is held, which must not be longer than the cluster.
  std::shared_ptr<Cache> Watch(Cache::Options options, Task on_change);

  // The object as a current cache holds it, and otherwise from the server.
  Handle Get(const Ref& ref, Client::Reply reply);

  // For writes, and for reads that must not be stale.
  Client& client() { return client_; }
  EventRecorder& events() { return events_; }

 private:
  Cluster(Loop& loop, HttpClient http, Options options);

  Loop& loop_;
  Client client_;
  EventRecorder events_;
  std::vector<Kind> uncached_;
  std::vector<std::weak_ptr<Cache>> caches_;
};

}  // namespace npud::kube
