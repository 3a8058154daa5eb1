// Keeps the model running: gives it the time and the other services' snapshots, publishes what it
// decides, and only then saves it, so that no disk write delays a fault.
#pragma once

#include "common/rpc/snapshots.h"
#include "common/service/service.h"
#include "common/service/state_file.h"
#include "protos/hardware.rpc.h"
#include "services/monitor/engine/report.h"
#include "services/monitor/model/model.h"

namespace npud::monitor {

class Engine {
 public:
  struct Listeners {
    std::function<void(const Orders&)> on_orders;
    // The fault-config ConfigMap may have changed.
    Task on_cluster;
  };

  Engine(const ServiceContext& context, Listeners listeners);

  Model& model() { return model_; }
  const Model& model() const { return model_; }
  Now now() const;

  // To be called after any input to the model. The first waits for the inputs already queued.
  void Changed() { decide_.Request(); }
  void DecideNow();
  // Decides, and waits until the result is on disk.
  Async<absl::Status> Commit();

  // Holds back the first list for a reason that the model does not know. Empty to let it go.
  void SetWaitingFor(std::string what);
  // The same for the switches and DPUs, which are read after the chips.
  void SetBoardRead();
  void SetDpus(api::Dpus dpus);

  // Null while it is unknown.
  const api::FaultConfig* fault_config() const;
  const api::Hardware& published() const { return published_; }
  const absl::Status& save_status() const { return file_.status(); }

 private:
  HostClocks ReadClocks() const;
  stored::Node Load();
  void OnCluster();
  api::Hardware View() const;
  Async<> Save();

  const ServiceContext& context_;
  Listeners listeners_;
  std::string boot_id_;
  StateFile file_;
  // Only until the model is made.
  stored::Node saved_;
  Timeline timeline_;
  Model model_;
  Reporter reporter_;

  std::string waiting_for_ = "the driver";
  bool board_read_ = false;
  std::optional<api::Dpus> dpus_;
  api::Hardware published_;
  rpc::Publisher<api::Hardware> publisher_;
  // Only a reset needs to know who holds what.
  std::optional<rpc::Subscription<api::Holdings>> holdings_;
  std::optional<rpc::Subscription<api::ClusterState>> cluster_;

  std::string saved_bytes_;
  std::vector<Worker::Done> commits_;
  // One write at a time, so that a storm of faults costs a few serialisations and not thousands.
  SingleFlight save_{context_.loop, [this] { return Save(); }};
  Coalescer decide_;
  Handle deadline_;
};

}  // namespace npud::monitor
