// containerd, in all its namespaces. A key is "NAMESPACE/ID".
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
  Containerd(Loop& loop, const Path& socket) : client_(loop, socket) {}

  std::optional<Handle> Subscribe(Listener listener) override {
    events::SubscribeRequest request;
    request.add_filters(R"(topic=="/tasks/start")");
    request.add_filters(R"(topic=="/tasks/exit")");
    return client_.Read(
        events::Events::kSubscribe, request,
        [listener](const events::Envelope& envelope) { Dispatch(envelope, listener); },
        listener.on_end);
  }

  Handle List(Listed done) override {
    auto listing = std::make_shared<Listing>(Listing{.done = std::move(done)});
    listing->call = client_.Call(namespaces::Namespaces::kList, {}, kRuntimeTimeout,
                                 [this, &state = *listing](const auto& response) {
                                   if (response.ok()) {
                                     for (const auto& one : response->namespaces()) {
                                       state.namespaces.push_back(one.name());
                                     }
                                   }
                                   ListNext(state, response.status());
                                 });
    return Handle([listing] { listing->call.Cancel(); });
  }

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
  struct Listing {
    Listed done;
    std::vector<std::string> namespaces;  // Those still to be listed.
    std::set<std::string> keys;
    Handle call;
  };

  void ListNext(Listing& listing, const absl::Status& status) {
    if (!status.ok() || listing.namespaces.empty()) {
      const Listed done = std::move(listing.done);  // It may destroy the listing.
      status.ok() ? done(std::move(listing.keys)) : done(status);
      return;
    }
    const std::string ns = std::move(listing.namespaces.back());
    listing.namespaces.pop_back();
    const auto reply = [this, ns, &listing](const absl::StatusOr<tasks::ListTasksResponse>& list) {
      if (list.ok()) {
        for (const tasks::Process& task : list->tasks()) {
          if (task.status() == tasks::Process::RUNNING || task.status() >= tasks::Process::PAUSED) {
            listing.keys.insert(ns + "/" + task.id());
          }
        }
      }
      ListNext(listing, list.status());
    };
    listing.call = client_.Call(tasks::Tasks::kList, {}, kRuntimeTimeout, reply, In(ns));
  }

  rpc::Client client_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Runtime>> OpenContainerd(Loop& loop, const Path& socket) {
  return std::make_unique<Containerd>(loop, socket);
}

}  // namespace npud::duplicates
