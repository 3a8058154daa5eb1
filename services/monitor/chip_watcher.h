// Everything that the monitor asks of one chip. It has a thread of its own, so a chip that hangs
// costs only itself.
#pragma once

#include "services/monitor/driver/chip_jobs.h"
#include "services/monitor/engine.h"
#include "services/monitor/lane.h"

namespace npud::monitor {

class ChipWatcher {
 public:
  // `tool_lane` runs hccn_tool for all chips. `ids` is the chip as the driver lists it.
  ChipWatcher(const ServiceContext& context, Engine& engine, Lane& tool_lane, Dcmi driver,
              std::shared_ptr<const Host> host, const api::Chip& ids);

  // Once in each poll period.
  void Tick();
  void Poll() { poll_.Request(); }
  void CheckPorts();
  void SampleActivity();
  void Reset(const ResetCall& call);

  void CreateVnpu(const api::CreateVnpuRequest& request,
                  const std::function<void(absl::StatusOr<api::Vnpu>)>& reply);
  void DestroyVnpu(uint32_t id, const std::function<void(absl::StatusOr<api::Empty>)>& reply);

  bool stuck() const { return lane_.stuck(); }

 private:
  bool identified() const { return identity_.board.family() != api::FAMILY_UNKNOWN; }
  absl::Status Overdue() const;
  void StartPoll();
  void StartPortCheck();
  void StartSample();
  void EndSample(const Activity& sample);
  template <typename Response, typename Change>
  void ChangeVnpus(Change change, const std::function<void(absl::StatusOr<Response>)>& reply);

  Engine& engine_;
  Lane& tool_lane_;
  Dcmi driver_;
  std::shared_ptr<const Host> host_;
  Identity identity_;
  Duration poll_period_;
  Millis identity_due_ = 0;
  Millis ports_due_ = 0;
  bool tool_failing_ = false;
  Chore poll_{[this] { StartPoll(); }};
  Chore port_check_{[this] { StartPortCheck(); }};
  Chore sample_{[this] { StartSample(); }};
  Lane lane_;
};

}  // namespace npud::monitor
