// containerd, in all its namespaces. A key is "NAMESPACE/ID".
#include "common/async/coroutine.h"
#include "common/rpc/client.h"
#include "protos/runtime/containerd_containers.rpc.h"
#include "protos/runtime/containerd_events.rpc.h"
#include "protos/runtime/containerd_namespaces.rpc.h"
#include "protos/runtime/containerd_tasks.rpc.h"
#include "services/duplicates/runtimes/runtime.h"

namespace npud::duplicates {
namespace {

namespace containers = containerd::services::containers::v1;
namespace events = containerd::services::events::v1;
namespace namespaces = containerd::services::namespaces::v1;
namespace tasks = containerd::services::tasks::v1;

rpc::Headers In(const std::string& ns) { return {{"containerd-namespace", ns}}; }

void Dispatch(const events::Envelope& envelope, const Runtime::Listener& listener) {
  const std::string prefix = envelope.container_namespace() + "/";
  const std::string& bytes = envelope.event().value();
  if (envelope.topic() == "/tasks/start") {
    events::TaskStart start;
    if (start.ParseFromString(bytes)) listener.on_change(prefix + start.container_id(), true);
  } else if (events::TaskExit exit;
             exit.ParseFromString(bytes) && exit.id() == exit.container_id()) {
    listener.on_change(prefix + exit.container_id(), false);
  }
}

absl::StatusOr<std::optional<Container>> Read(
    const std::string& ns, const std::string& id,
    const absl::StatusOr<containers::GetContainerResponse>& response) {
  RETURN_IF_ERROR(response.status());
  const containers::Container& record = response->container();
  const absl::StatusOr<Json> spec = ParseJson(record.spec().value());
  if (!spec.ok()) return absl::DataLossError(spec.status().message());
  std::optional<Container> container =
      FromOciSpec(id, LabelsIn(record.labels()), *spec,
                  record.runtime().name() + record.runtime().options().value());
  if (container) container->place = "containerd namespace " + ns;
  return container;
}

class Containerd : public Runtime {
 public:
  Containerd(Loop& loop, const Path& socket) : loop_(loop), client_(loop, socket) {}

  std::optional<Handle> Subscribe(Listener listener) override {
    events::SubscribeRequest request;
    request.add_filters(R"(topic=="/tasks/start")");
    request.add_filters(R"(topic=="/tasks/exit")");
    return client_.Read(
        events::Events::kSubscribe, request,
        [listener](const events::Envelope& envelope) { Dispatch(envelope, listener); },
        listener.on_end);
  }

  Handle List(Listed done) override { return Spawn(loop_, ListAndReply(std::move(done))); }

  Handle Inspect(const std::string& key, Inspected done) override {
    const std::string ns = key.substr(0, key.find('/'));
    containers::GetContainerRequest request;
    request.set_id(key.substr(ns.size() + 1));
    return client_.Call(
        containers::Containers::kGet, request, kRuntimeTimeout,
        [ns, id = request.id(), done](const auto& response) { done(Read(ns, id, response)); },
        In(ns));
  }

 private:
  template <typename Request, typename Response>
  Async<absl::StatusOr<Response>> Call(rpc::Unary<Request, Response> method, rpc::Headers headers) {
    return Await<absl::StatusOr<Response>>([this, method, headers = std::move(headers)](auto done) {
      return client_.Call(method, {}, kRuntimeTimeout, std::move(done), headers);
    });
  }

  Async<absl::StatusOr<std::set<std::string>>> ListRunning() {
    std::set<std::string> keys;
    CO_ASSIGN_OR_RETURN(const auto all, co_await Call(namespaces::Namespaces::kList, {}));
    for (const auto& ns : all.namespaces()) {
      CO_ASSIGN_OR_RETURN(const auto list, co_await Call(tasks::Tasks::kList, In(ns.name())));
      for (const tasks::Process& task : list.tasks()) {
        if (task.status() == tasks::Process::RUNNING || task.status() >= tasks::Process::PAUSED)
          keys.insert(ns.name() + "/" + task.id());
      }
    }
    co_return keys;
  }

  Async<> ListAndReply(Listed done) { done(co_await ListRunning()); }

  Loop& loop_;
  rpc::Client client_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Runtime>> OpenContainerd(Loop& loop, const Path& socket) {
  return std::make_unique<Containerd>(loop, socket);
}

}  // namespace npud::duplicates
