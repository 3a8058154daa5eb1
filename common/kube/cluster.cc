#include "common/kube/cluster.h"

#include <algorithm>

namespace npud::kube {

absl::StatusOr<std::unique_ptr<Cluster>> Cluster::Connect(Loop& loop, const Endpoint& endpoint,
                                                          Options options) {
  ASSIGN_OR_RETURN(HttpClient http, HttpClient::Create(loop, endpoint));
  return std::unique_ptr<Cluster>(new Cluster(loop, std::move(http), std::move(options)));
}

Cluster::Cluster(Loop& loop, HttpClient http, Options options)
    : loop_(loop),
      client_(loop, std::move(http), std::move(options.client)),
      events_(loop, client_, std::move(options.events)),
      uncached_(std::move(options.uncached)) {}

std::shared_ptr<Cache> Cluster::Watch(Cache::Options options, Task on_change) {
  auto cache = std::make_shared<Cache>(loop_, client_, std::move(options), std::move(on_change));
  std::erase_if(caches_, [](const std::weak_ptr<Cache>& old) { return old.expired(); });
  if (std::ranges::find(uncached_, cache->scope().kind) == uncached_.end()) {
    caches_.push_back(cache);
  }
  return cache;
}

Handle Cluster::Get(const Ref& ref, Client::Reply reply) {
  for (const std::weak_ptr<Cache>& held : caches_) {
    const std::shared_ptr<Cache> cache = held.lock();
    if (!cache || cache->scope().kind != ref.kind || !cache->status().ok()) continue;
    if (const Json* object = cache->Get(ref.ns, ref.name)) {
      return loop_.After(0ms, [reply = std::move(reply), copy = *object] { reply(copy); });
    }
  }
  return client_.Get(ref, std::move(reply));
}

}  // namespace npud::kube
