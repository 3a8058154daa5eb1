// All that the plugin's engine needs of other programs and of the disk. The service fills these in
// with gRPC and files; the simulation and the unit tests, with fakes.
#pragma once

#include "common/async/coroutine.h"
#include "common/async/worker.h"
#include "protos/cluster.pb.h"
#include "protos/hardware.pb.h"
#include "protos/holdings.pb.h"
#include "protos/kubelet/device_plugin.pb.h"
#include "protos/kubelet/pod_resources.pb.h"

namespace npud::plugin {

struct Ports {
  template <typename Response, typename... Request>
  using Call = std::function<Async<absl::StatusOr<Response>>(Request...)>;

  // kubelet's pod resources.
  Call<v1::PodList> list_pods;
  // A consistent read, by sync. Never used where there is no API server.
  Call<api::ClusterState> read_pods;
  Call<api::Vnpu, api::CreateVnpuRequest> create_vnpu;
  Call<api::Empty, api::DestroyVnpuRequest> destroy_vnpu;
  // As StateFile::Save.
  std::function<void(const api::SavedLedger&, Worker::Done)> save;
  // As Injector::Prepare and Injector::SetUp.
  Task prepare_injection;
  std::function<absl::StatusOr<v1beta1::ContainerSetup>(const api::Holding&)> inject;
  // To kubelet, and to the other services.
  Task publish_devices;
  std::function<void(const api::Holdings&)> publish_holdings;
  std::function<int64_t()> unix_millis = UnixMillis;
};

}  // namespace npud::plugin
