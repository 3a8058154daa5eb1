#include "common/kube/cluster.h"

namespace npud::kube {

absl::StatusOr<std::unique_ptr<Cluster>> Cluster::Connect(Loop& loop, const Endpoint& endpoint,
                                                          Options options) {
  ASSIGN_OR_RETURN(HttpClient http, HttpClient::Create(loop, endpoint));
  return std::unique_ptr<Cluster>(new Cluster(loop, std::move(http), std::move(options)));
}

Cluster::Cluster(Loop& loop, HttpClient http, Options options)
    : loop_(loop),
      client_(loop, std::move(http), std::move(options.client)),
      events_(loop, client_, std::move(options.events)) {}

std::unique_ptr<Cache> Cluster::Watch(Cache::Options options, Task on_change) {
  return std::make_unique<Cache>(loop_, client_, std::move(options), std::move(on_change));
}

}  // namespace npud::kube
