#include "services/sync/pods/pod_sources.h"

#include <map>

#include "common/rpc/client.h"
#include "protos/kubelet/pods_api.rpc.h"
#include "services/sync/pods/pods.h"
#include "services/sync/pods/startup_guard.h"

namespace npud::sync {
namespace {

using Verdict = StartupGuard::Verdict;

absl::Status NoneFromApiServer() {
  return absl::UnavailableError(
      "it lists no pod from the API server, and may not have heard of them");
}

class PodsApiSource : public PodSource {
 public:
  PodsApiSource(const PodSourceContext& context, Sink sink)
      : context_(context),
        sink_(std::move(sink)),
        client_(context.loop, context.settings.kubelet.root.local / "pods-api/pods-api.sock"),
        deliver_(context.loop, [this] { Deliver(); }) {
    Connect();
  }

  // A new watch, because a list could overtake the events of the old one.
  void Refresh() override { Connect(); }

 private:
  using Event = v1alpha1::WatchPodsEvent;

  void Connect() {
    synced_ = false;
    pods_.clear();
    listed_.clear();
    if (!Exists(client_.socket())) {
      activity_ = context_.loop.After(0ms, [this] { Fail(absl::NotFoundError("no socket")); });
      return;
    }
    activity_ = client_.Read(
        v1alpha1::Pods::kWatchPods, {}, [this](const Event& event) { OnEvent(event); },
        [this](const absl::Status& status) {
          Fail(status.ok() ? absl::UnavailableError("kubelet ended the watch") : status);
        });
    deadline_ = context_.loop.After(context_.settings.kubernetes.request_timeout, [this] {
      Fail(absl::DeadlineExceededError("kubelet did not list its pods in time"));
    });
  }

  void OnEvent(const Event& event) {
    if (event.type() == Event::INITIAL_SYNC_COMPLETE) {
      synced_ = true;
      deadline_.Cancel();
      backoff_.Reset();
      deliver_.Request();
      return;
    }
    const absl::StatusOr<Json> pod = DecodePod(event.pod());
    if (!pod.ok()) {
      Fail(pod.status());
      return;
    }
    const std::string uid = TextAt(*pod, "metadata", "uid");
    if (event.type() == Event::DELETED) {
      pods_.erase(uid);
      listed_.erase(uid);
      guard_.OnDeleted(uid);
    } else {
      pods_[uid] = TrimPod(context_.names, *pod);
      StartupGuard::AddUnlessStatic(*pod, listed_);
    }
    deliver_.Request();
  }

  void Deliver() {
    if (!synced_) return;
    const Verdict verdict = guard_.Judge(listed_, SteadyClock::now());
    if (verdict == Verdict::kMayGrow) {
      deadline_ = context_.loop.After(StartupGuard::kSettleTime, [this] { Deliver(); });
      return;
    }
    if (verdict == Verdict::kNoneFromApiServer) {
      sink_(NoneFromApiServer());
      return;
    }
    std::vector<Json> pods;
    pods.reserve(pods_.size());
    for (const auto& [uid, pod] : pods_) pods.push_back(pod);
    sink_(std::move(pods));
  }

  void Fail(const absl::Status& status) {
    synced_ = false;
    deadline_.Cancel();
    activity_ = context_.loop.After(backoff_.Next(), [this] { Connect(); });
    sink_(WithContext(client_.socket().string(), status));
  }

  const PodSourceContext& context_;
  Sink sink_;
  rpc::Client client_;
  std::map<std::string, Json> pods_;  // By UID.
  StartupGuard::Uids listed_;
  StartupGuard guard_;
  bool synced_ = false;
  Backoff backoff_{100ms, 1min};
  Handle activity_;
  Handle deadline_;
  Coalescer deliver_;
};

class ApiServerSource : public PodSource {
 public:
  ApiServerSource(const PodSourceContext& context, Sink sink)
      : sink_(std::move(sink)),
        cache_(context.cluster.Watch(
            {.scope = {.kind = kube::kPod, .fields = "spec.nodeName=" + context.settings.node.name},
             .trim = [&context](const Json& pod) { return TrimPod(context.names, pod); },
             .list_after_errors = context.settings.kubernetes.relist_on_watch_error},
            [this] { Deliver(); })) {}

  void Refresh() override { cache_->Refresh(); }
  void Audit() override { cache_->Resync(); }

 private:
  void Deliver() {
    if (!cache_->status().ok()) {
      sink_(cache_->status());
      return;
    }
    std::vector<Json> pods;
    for (const Json* pod : cache_->All()) pods.push_back(*pod);
    sink_(std::move(pods));
  }

  Sink sink_;
  std::unique_ptr<kube::Cache> cache_;
};

absl::StatusOr<kube::HttpClient> KubeletClient(const PodSourceContext& context) {
  kube::Endpoint endpoint = context.api_server;
  if (context.settings.node.ip.empty() || !endpoint.tls) {
    return absl::InvalidArgumentError("it needs node.ip (HOST_IP) and an API server with TLS");
  }
  endpoint.host = context.settings.node.ip;
  endpoint.port = context.settings.kubelet.port;
  endpoint.path_prefix.clear();
  endpoint.tls->server_name.clear();
  endpoint.tls->require_version_1_3 = true;
  return kube::HttpClient::Create(context.loop, endpoint);
}

class KubeletSource : public PodSource {
 public:
  KubeletSource(const PodSourceContext& context, Sink sink)
      : context_(context), sink_(std::move(sink)), client_(KubeletClient(context)) {
    Poll();
  }

  void Refresh() override { Poll(); }

 private:
  static constexpr Duration kPeriod = 5s;

  void Poll() {
    if (!client_.ok()) {
      activity_ = context_.loop.After(0ms, [this] { sink_(client_.status()); });
      return;
    }
    activity_ =
        client_->Send({.target = "/pods", .timeout = context_.settings.kubernetes.request_timeout},
                      [this](const absl::StatusOr<kube::HttpResponse>& response) {
                        OnList(kube::ObjectFrom(response));
                      });
  }

  void OnList(const absl::StatusOr<Json>& list) {
    if (list.ok()) backoff_.Reset();
    activity_ = context_.loop.After(list.ok() ? kPeriod : backoff_.Next(), [this] { Poll(); });
    if (absl::IsFailedPrecondition(list.status())) {
      sink_(absl::FailedPreconditionError(
          MessageOf(list.status()) +
          "; kubeadm's default, a self-signed certificate, rules this source out until kubelet "
          "has serverTLSBootstrap"));
    } else if (!list.ok()) {
      sink_(list.status());
    } else {
      Deliver(ItemsAt(*list, "items"));
    }
  }

  void Deliver(const JsonArray& items) {
    StartupGuard::Uids listed;
    std::vector<Json> pods;
    for (const Json& pod : items) {
      StartupGuard::AddUnlessStatic(pod, listed);
      pods.push_back(TrimPod(context_.names, pod));
    }
    const Verdict verdict = guard_.Judge(listed, SteadyClock::now());
    if (verdict == Verdict::kMayGrow) {
      activity_ = context_.loop.After(StartupGuard::kSettleTime, [this] { Poll(); });
    } else if (verdict == Verdict::kNoneFromApiServer) {
      sink_(NoneFromApiServer());
    } else {
      sink_(std::move(pods));
    }
  }

  const PodSourceContext& context_;
  Sink sink_;
  absl::StatusOr<kube::HttpClient> client_;
  StartupGuard guard_;
  Backoff backoff_{1s, 1min};
  Handle activity_;
};

}  // namespace

std::unique_ptr<PodSource> WatchPodsApi(const PodSourceContext& context, PodSource::Sink sink) {
  return std::make_unique<PodsApiSource>(context, std::move(sink));
}

std::unique_ptr<PodSource> WatchApiServer(const PodSourceContext& context, PodSource::Sink sink) {
  return std::make_unique<ApiServerSource>(context, std::move(sink));
}

std::unique_ptr<PodSource> PollKubelet(const PodSourceContext& context, PodSource::Sink sink) {
  return std::make_unique<KubeletSource>(context, std::move(sink));
}

}  // namespace npud::sync
