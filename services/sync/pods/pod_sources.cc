#include "services/sync/pods/pod_sources.h"

#include "common/kube/informer.h"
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

std::vector<Json> ToVector(const auto& pods) { return {pods.begin(), pods.end()}; }

class PodsApiSource : public PodSource {
 public:
  PodsApiSource(const PodSourceContext& context, Sink sink)
      : context_(context),
        sink_(std::move(sink)),
        client_(context.loop, context.settings.kubelet.root.local / "pods-api/pods-api.sock"),
        deliver_(context.loop, [this] { Deliver(); }),
        flow_(Spawn(context.loop, Run())) {}

  // A new watch, because a list could overtake the events of the old one.
  void Refresh() override {
    synced_ = false;
    flow_ = Spawn(context_.loop, Run());
  }

 private:
  using Event = v1alpha1::WatchPodsEvent;
  using End = std::function<void(absl::Status)>;

  Async<> Run() {
    while (true) {
      pods_.clear();
      listed_.clear();
      const auto end = co_await Await<absl::Status>(std::bind_front(&PodsApiSource::Watch, this));
      synced_ = false;
      timer_.Cancel();
      sink_(WithContext(client_.socket().string(), end));
      co_await Sleep(context_.loop, backoff_.Next());
    }
  }

  Handle Watch(const End& end) {
    if (!Exists(client_.socket())) {
      return context_.loop.After(0ms, [end] { end(absl::NotFoundError("no socket")); });
    }
    timer_ = context_.loop.After(context_.settings.kubernetes.request_timeout, [end] {
      end(absl::DeadlineExceededError("kubelet did not list its pods in time"));
    });
    const auto on_event = [this, end](const Event& event) {
      const absl::Status status = Apply(event);
      status.ok() ? deliver_.Request() : end(status);
    };
    return client_.Read(
        v1alpha1::Pods::kWatchPods, {}, on_event, [end](const absl::Status& status) {
          end(status.ok() ? absl::UnavailableError("kubelet ended the watch") : status);
        });
  }

  absl::Status Apply(const Event& event) {
    if (event.type() == Event::INITIAL_SYNC_COMPLETE) {
      synced_ = true;
      timer_.Cancel();
      backoff_.Reset();
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const Json pod, DecodePod(event.pod()));
    const std::string uid = kube::UidOf(pod);
    if (event.type() == Event::DELETED) {
      pods_.erase(uid);
      listed_.erase(uid);
      guard_.OnDeleted(uid);
    } else {
      pods_[uid] = TrimPod(context_.names, pod);
      StartupGuard::AddUnlessStatic(pod, listed_);
    }
    return absl::OkStatus();
  }

  void Deliver() {
    if (!synced_) return;
    const Verdict verdict = guard_.Observe(listed_, context_.loop.now());
    if (verdict == Verdict::kMayGrow) {
      timer_ = context_.loop.After(StartupGuard::kSettleTime, [this] { Deliver(); });
    } else if (verdict == Verdict::kNoneFromApiServer) {
      sink_(NoneFromApiServer());
    } else {
      sink_(ToVector(std::views::values(pods_)));
    }
  }

  const PodSourceContext& context_;
  Sink sink_;
  rpc::Client client_;
  std::map<std::string, Json> pods_;  // By UID.
  StartupGuard::Uids listed_;
  StartupGuard guard_;
  bool synced_ = false;
  Backoff backoff_{100ms, 1min};
  Handle timer_;  // The deadline of the first list, and then its time to settle.
  Coalescer deliver_;
  Handle flow_;
};

class ApiServerSource : public PodSource {
 public:
  ApiServerSource(const PodSourceContext& context, Sink sink)
      : informer_(context.client,
                  {.selector = {.kind = kube::kPod,
                                .fields = "spec.nodeName=" + context.settings.node.name},
                   .trim = [&context](const Json& pod) { return TrimPod(context.names, pod); },
                   .list_after_errors = context.settings.kubernetes.relist_on_watch_error},
                  [this, sink = std::move(sink)] {
                    informer_.status().ok() ? sink(ToVector(informer_.All()))
                                            : sink(informer_.status());
                  }) {}

  void Refresh() override { informer_.RelistConsistently(); }
  void Audit() override { informer_.Relist(); }

 private:
  kube::Informer informer_;
};

absl::StatusOr<HttpClient> KubeletClient(const PodSourceContext& context) {
  HttpEndpoint endpoint = context.api_server;
  if (context.settings.node.ip.empty() || !endpoint.tls) {
    return absl::InvalidArgumentError("it needs node.ip (HOST_IP) and an API server with TLS");
  }
  endpoint.host = context.settings.node.ip;
  endpoint.port = context.settings.kubelet.port;
  endpoint.path_prefix.clear();
  endpoint.tls->server_name.clear();
  endpoint.tls->require_version_1_3 = true;
  return HttpClient::Create(context.loop, endpoint);
}

class KubeletSource : public PodSource {
 public:
  KubeletSource(const PodSourceContext& context, Sink sink)
      : context_(context),
        sink_(std::move(sink)),
        client_(KubeletClient(context)),
        flow_(Spawn(context.loop, Poll())) {}

  void Refresh() override { flow_ = Spawn(context_.loop, Poll()); }

 private:
  static constexpr Duration kPeriod = 5s;

  Async<> Poll() {
    while (client_.ok()) {
      const Duration pause = Deliver(kube::ObjectFrom(co_await client_->Fetch(
          {.target = "/pods", .timeout = context_.settings.kubernetes.request_timeout})));
      co_await Sleep(context_.loop, pause);
    }
    co_await Sleep(context_.loop, 0ms);  // The sink is never called from inside a call to us.
    sink_(client_.status());
  }

  static absl::Status WithAdvice(const absl::Status& error) {
    if (!absl::IsFailedPrecondition(error)) return error;
    return absl::FailedPreconditionError(
        MessageOf(error) +
        "; kubeadm's default, a self-signed certificate, rules this source out until kubelet "
        "has serverTLSBootstrap");
  }

  // Returns the time until the next poll.
  Duration Deliver(const absl::StatusOr<Json>& list) {
    if (!list.ok()) {
      sink_(WithAdvice(list.status()));
      return backoff_.Next();
    }
    backoff_.Reset();
    StartupGuard::Uids listed;
    std::vector<Json> pods;
    for (const Json& pod : ItemsAt(*list, "items")) {
      StartupGuard::AddUnlessStatic(pod, listed);
      pods.push_back(TrimPod(context_.names, pod));
    }
    const Verdict verdict = guard_.Observe(listed, context_.loop.now());
    if (verdict == Verdict::kMayGrow) return StartupGuard::kSettleTime;
    verdict == Verdict::kComplete ? sink_(std::move(pods)) : sink_(NoneFromApiServer());
    return kPeriod;
  }

  const PodSourceContext& context_;
  Sink sink_;
  absl::StatusOr<HttpClient> client_;
  StartupGuard guard_;
  Backoff backoff_{1s, 1min};
  Handle flow_;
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
