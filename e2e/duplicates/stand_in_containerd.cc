#include "e2e/duplicates/stand_in_containerd.h"

#include <fmt/core.h>

#include "e2e/harness/wait.h"
#include "protos/runtime/containerd_containers.rpc.h"
#include "protos/runtime/containerd_events.rpc.h"
#include "protos/runtime/containerd_namespaces.rpc.h"
#include "protos/runtime/containerd_tasks.rpc.h"

namespace npud::e2e {
namespace {

namespace containers = containerd::services::containers::v1;
namespace events = containerd::services::events::v1;
namespace namespaces = containerd::services::namespaces::v1;
namespace tasks = containerd::services::tasks::v1;

// About as long as a real one, most of which is mounts.
std::string Spec(int chip) {
  std::string mounts = "{}";
  for (int i = 0; i < 60; ++i) {
    mounts += fmt::format(
        R"(,{{"destination":"/mnt/{0}","type":"bind","source":"/var/lib/volumes/{0}","options":["rbind","ro"]}})",
        i);
  }
  const std::string device = chip < 0 ? "{}"
                                      : fmt::format(R"({{"path":"/dev/davinci{0}","allow":true,)"
                                                    R"("type":"c","major":60,"minor":{0}}})",
                                                    chip);
  return fmt::format(
      R"({{"mounts":[{1}],"linux":{{"devices":[{0}],"resources":{{"devices":[{0}]}}}}}})", device,
      mounts);
}

}  // namespace

StandInContainerd::StandInContainerd(Path socket)
    : socket_(std::move(socket)), server_(TestLoop()) {
  server_.OnStream(events::Events::kSubscribe,
                   [this](const auto&, const auto& call) { subscribers_.push_back(call); });
  server_.OnCall(namespaces::Namespaces::kList, [](const auto&, const auto& reply) {
    namespaces::ListNamespacesResponse response;
    response.add_namespaces()->set_name("k8s.io");
    reply(response);
  });
  server_.OnCall(tasks::Tasks::kList, [this](const auto&, const auto& reply) {
    tasks::ListTasksResponse response;
    for (const auto& [id, record] : records_) {
      tasks::Process& task = *response.add_tasks();
      task.set_id(id);
      task.set_status(tasks::Process::RUNNING);
    }
    reply(response);
  });
  server_.Route<containers::GetContainerRequest>(
      containers::Containers::kGet.path, [this](const auto& request, const auto& call) {
        records_.contains(request.id()) ? call->Answer(records_[request.id()])
                                        : call->Finish(absl::NotFoundError(request.id()));
      });
  Start();
}

void StandInContainerd::Start() {
  create_directories(socket_.parent_path());
  if (const absl::Status status = server_.Listen(socket_); !status.ok()) {
    throw std::runtime_error(MessageOf(status));
  }
}

void StandInContainerd::Run(const std::string& id, int chip, const std::string& pod) {
  containers::GetContainerResponse response;
  containers::Container& container = *response.mutable_container();
  container.mutable_spec()->set_value(Spec(chip));
  if (!pod.empty()) {
    container.mutable_labels()->insert({{"io.kubernetes.container.name", "main"},
                                        {"io.kubernetes.pod.namespace", "default"},
                                        {"io.kubernetes.pod.name", pod},
                                        {"io.kubernetes.pod.uid", pod}});
  }
  records_[id] = response.SerializeAsString();
  Send("/tasks/start", id, "");
}

void StandInContainerd::Exit(const std::string& id) {
  records_.erase(id);
  Send("/tasks/exit", id, id);
}

void StandInContainerd::EndExec(const std::string& id) { Send("/tasks/exit", id, "an-exec"); }

void StandInContainerd::Send(const std::string& topic, const std::string& id,
                             const std::string& process) {
  events::TaskExit event;  // Without a process it is also a TaskStart.
  event.set_container_id(id);
  event.set_id(process);
  events::Envelope envelope;
  envelope.set_container_namespace("k8s.io");
  envelope.set_topic(topic);
  envelope.mutable_event()->set_value(event.SerializeAsString());
  for (const rpc::Server::Call& call : subscribers_) call->Write(envelope.SerializeAsString());
}

}  // namespace npud::e2e
