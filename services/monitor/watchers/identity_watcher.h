// Finds out what one chip is, and keeps that and its vNPUs up to date. Each step is a job of its
// own, so that the chip's faults are read in between, however slowly the chip answers.
#pragma once

#include "services/monitor/engine/engine.h"
#include "services/monitor/probes/identity.h"
#include "services/monitor/watchers/driver_access.h"

namespace npud::monitor {

class IdentityWatcher {
 public:
  // `ids` is the chip as the driver lists it. `on_told` runs whenever the model has been told all
  // that can be known without a long wait.
  IdentityWatcher(const Settings& settings, Engine& engine, const DriverAccess& driver,
                  const api::Chip& ids, Task on_told);

  // After each poll.
  void Refresh() { refresh_.Request(); }
  // After a change of the chip's vNPUs.
  void SetVnpus(const api::Chip& changed);

  const Identity& identity() const { return identity_; }
  bool knows_model() const { return identity_.board.family() != api::FAMILY_UNKNOWN; }
  // A broken chip may take a minute to fail a query, and no reset can begin meanwhile.
  bool ShouldLeaveAlone() const;

 private:
  int id() const { return identity_.chip.physical_id(); }
  Async<> Update();
  Async<> ReadEverything();
  // False if the chip is not to be asked any more for now.
  Async<bool> Read(IdentityStep step, absl::Status* status = nullptr);
  void OnDieId();
  bool MayBeIsolated() const;
  std::string Doubt();
  void TellModel();

  const Settings& settings_;
  Engine& engine_;
  const DriverAccess& driver_;
  Task on_told_;
  Identity identity_;
  Millis details_due_ = 0;
  // The model has a description of this chip from an earlier process.
  bool saved_;
  // Each detail has been asked for, or is known from the saved description.
  bool complete_ = false;
  bool had_device_node_ = false;
  absl::Status model_status_;
  absl::Status die_status_;
  absl::Status vnpu_status_ = absl::UnknownError("its vNPUs have not been listed yet");
  SingleFlight refresh_{driver_.loop, [this] { return Update(); }};
};

}  // namespace npud::monitor
