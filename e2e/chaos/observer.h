// Watches the node from outside npud: containers, kubelet, the API server and the simulator.
#pragma once

#include "common/kube/informer.h"
#include "common/kube/kubeconfig.h"
#include "common/rpc/client.h"
#include "e2e/chaos/observation.h"
#include "e2e/sync/node_network.h"

namespace npud::chaos {

// Holds a pod's name in its container, by which the container's processes are known.
inline constexpr const char* kPodVariable = "CHAOS_POD";

class Observer {
 public:
  // While TestLoop() runs, `on_observation` is called ten times a second, and for each version of
  // the ConfigMap.
  Observer(const e2e::Cluster& cluster, const sim::Simulator& driver,
           std::function<void(const Observation&)> on_observation);

  const Observation& observation() const { return observation_; }
  // Takes a new observation, without waiting for anybody's answer.
  void Look();
  // Cuts short the watches' back-off after an outage.
  void Reconnect();
  // What npud's metrics say is not ready or degraded; empty if nothing.
  std::string Complaint();

 private:
  void AskKubelet();

  const e2e::Cluster& cluster_;
  const sim::Simulator& driver_;
  std::function<void(const Observation&)> on_observation_;
  e2e::NodeNetwork network_;
  HttpClient npud_;
  kube::Client api_;
  kube::Informer pods_;
  kube::Informer device_info_;
  rpc::Client kubelet_;
  Observation observation_;
  Handle asking_;
  Handle looking_;
};

// Such as "Ascend910-1,Ascend910-5", and back.
std::string NamesOf(const Chips& chips);
Chips ChipsNamed(std::string_view names);

}  // namespace npud::chaos
