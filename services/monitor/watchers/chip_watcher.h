// Everything that the monitor asks of one chip.
#pragma once

#include "services/monitor/probes/chip_jobs.h"
#include "services/monitor/watchers/identity_watcher.h"

namespace npud::monitor {

class ChipWatcher {
 public:
  // `ids` is the chip as the driver lists it.
  ChipWatcher(const Settings& settings, Engine& engine, const DriverAccess& driver,
              const api::Chip& ids);

  // Once in each poll period.
  void Tick();
  void Poll() { poll_.Request(); }
  void CheckPorts();
  void SampleActivity();
  void Reset(const ResetCall& call);

  void CreateVnpu(const api::CreateVnpuRequest& request,
                  const std::function<void(absl::StatusOr<api::Vnpu>)>& reply);
  void DestroyVnpu(uint32_t id, const std::function<void(absl::StatusOr<api::Empty>)>& reply);

  // A call about the chip is slow. The first list waits for a word on every chip.
  void OnSlowCall();
  bool ShouldLeaveAlone() const { return identity_.ShouldLeaveAlone(); }

 private:
  bool MayBeDown() const { return engine_.model().state().MayBeDown(id_); }
  void StartPoll();
  void TellFailure(Ticket ticket, const std::string& why);
  void OnFaultsRead(Reading reading);
  void EndPoll(Reading reading);
  void TellReading();
  void StartPortCheck();
  void StartSample();
  void EndSample(const Activity& sample);
  template <typename Response, typename Change>
  void ChangeVnpus(Change change, const std::function<void(absl::StatusOr<Response>)>& reply);

  Engine& engine_;
  const DriverAccess& driver_;
  const api::Chip ids_;
  const int id_;
  Duration poll_period_;
  IdentityWatcher identity_;
  // The first waits until it is known whose saved history it belongs to, or that takes too long.
  std::optional<Reading> untold_reading_;
  bool asked_identity_ = false;
  bool was_slow_ = false;
  // The last poll took long to say that the chip is gone.
  bool slowly_gone_ = false;
  Millis ports_due_ = 0;
  bool tool_failing_ = false;
  SingleFlight poll_{[this] { StartPoll(); }};
  SingleFlight port_check_{[this] { StartPortCheck(); }};
  SingleFlight sample_{[this] { StartSample(); }};
};

}  // namespace npud::monitor
