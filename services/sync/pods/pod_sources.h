// The three places that this node's pods can be read from.
#pragma once

#include "common/kube/client.h"
#include "common/npu/custom_names.h"
#include "common/settings/settings.h"

namespace npud::sync {

// Keeps trying for as long as it lives.
class PodSource {
 public:
  // Gets all the pods, trimmed, after each change; or the reason why they are no longer known. It
  // is never called from inside a call to the source, and must not destroy the source.
  using Sink = std::function<void(absl::StatusOr<std::vector<Json>>)>;

  virtual ~PodSource() = default;

  // Reads everything again, and then calls the sink.
  virtual void Refresh() = 0;
  // The same, where it need not be a consistent read.
  virtual void Audit() { Refresh(); }
};

struct PodSourceContext {
  Loop& loop;
  const Settings& settings;
  const CustomNames& names;
  kube::Client& client;
  // kubelet takes the same credentials, and is verified against the same authority.
  HttpEndpoint api_server;
};

// kubelet's PodsAPI socket. Fails with kNotFound while there is none.
std::unique_ptr<PodSource> WatchPodsApi(const PodSourceContext& context, PodSource::Sink sink);
std::unique_ptr<PodSource> WatchApiServer(const PodSourceContext& context, PodSource::Sink sink);
// kubelet's HTTPS /pods, which can only be polled.
std::unique_ptr<PodSource> PollKubelet(const PodSourceContext& context, PodSource::Sink sink);

}  // namespace npud::sync
