// Any runtime that speaks version 1 of CRI and shows a container's OCI spec, such as CRI-O.
#include "common/rpc/client.h"
#include "protos/runtime/cri.rpc.h"
#include "services/duplicates/runtimes/runtime.h"

namespace npud::duplicates {
namespace {

namespace cri = runtime::v1;

absl::StatusOr<std::set<std::string>> ReadList(
    const absl::StatusOr<cri::ListContainersResponse>& response) {
  RETURN_IF_ERROR(response.status());
  std::set<std::string> ids;
  for (const auto& container : response->containers()) ids.insert(container.id());
  return ids;
}

absl::StatusOr<std::optional<Container>> ReadContainer(
    const std::string& id, const absl::StatusOr<cri::ContainerStatusResponse>& response) {
  RETURN_IF_ERROR(response.status());
  const Json info = ParseJson(LabelsIn(response->info())("info")).value_or(Json());
  if (!At(info, "runtimeSpec").is_object()) {
    return absl::DataLossError("the runtime does not show its OCI spec");
  }
  std::optional<Container> container =
      FromOciSpec(id, LabelsIn(response->status().labels()), At(info, "runtimeSpec"),
                  TextAt(info, "runtimeType") + ToJson(At(info, "runtimeOptions")));
  if (container) container->place = "CRI";
  return container;
}

class Cri : public Runtime {
 public:
  Cri(Loop& loop, const Path& socket) : client_(loop, socket) {}

  // CRI's event stream is kubelet's: some runtimes give each event to only one reader.
  std::optional<Handle> Subscribe(Listener /*listener*/) override { return std::nullopt; }

  Handle List(Listed done) override {
    cri::ListContainersRequest request;
    request.mutable_filter()->mutable_state()->set_state(cri::CONTAINER_RUNNING);
    return client_.Call(cri::RuntimeService::kListContainers, request, kRuntimeTimeout,
                        [done](const auto& response) { done(ReadList(response)); });
  }

  Handle Inspect(const std::string& key, Inspected done) override {
    cri::ContainerStatusRequest request;
    request.set_container_id(key);
    request.set_verbose(true);
    return client_.Call(cri::RuntimeService::kContainerStatus, request, kRuntimeTimeout,
                        [key, done](const auto& response) { done(ReadContainer(key, response)); });
  }

 private:
  rpc::Client client_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Runtime>> OpenCri(Loop& loop, const Path& socket) {
  return std::make_unique<Cri>(loop, socket);
}

}  // namespace npud::duplicates
