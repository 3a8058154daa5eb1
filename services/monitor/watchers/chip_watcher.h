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
  void CheckPorts() { port_check_.Request(); }
  void SampleActivity() { sample_.Request(); }

  Async<absl::Status> Reset(ResetCall call);
  Async<absl::StatusOr<api::Vnpu>> CreateVnpu(api::CreateVnpuRequest request);
  Async<absl::StatusOr<api::Empty>> DestroyVnpu(uint32_t id);

  // A call about the chip is slow. The first list waits for a word on every chip.
  void OnSlowCall();
  bool ShouldLeaveAlone() const { return identity_.ShouldLeaveAlone(); }

 private:
  // A query during its reset would make the kernel refuse that.
  bool CanBeAsked() const;
  Async<> RunPoll();
  Async<Reading> FetchFaults(Ticket ticket);
  void TellFailure(Ticket ticket, const std::string& why);
  void TellReading();
  Async<> RunPortCheck();
  Async<> RunSample();
  template <typename Response, typename Change>
  Async<absl::StatusOr<Response>> ChangeVnpus(Change change);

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
  SingleFlight poll_{driver_.loop, [this] { return RunPoll(); }};
  SingleFlight port_check_{driver_.loop, [this] { return RunPortCheck(); }};
  SingleFlight sample_{driver_.loop, [this] { return RunSample(); }};
};

}  // namespace npud::monitor
