// This process's one session with the driver: waits for it, lists the chips, subscribes to their
// events, and has each chip polled.
#pragma once

#include <map>

#include "services/monitor/board_watcher.h"
#include "services/monitor/chip_search.h"
#include "services/monitor/chip_watcher.h"
#include "services/monitor/driver/soc_daemons.h"

namespace npud::monitor {

class DriverSession {
 public:
  DriverSession(const ServiceContext& context, Engine& engine);

  void CarryOut(const Orders& orders);

  absl::StatusOr<ChipWatcher*> WatcherOf(int chip);

  // What is wrong with the driver, beyond single chips. May be empty.
  std::string Trouble() const;
  void Collect(Metrics& scrape) const;

 private:
  struct Opened {
    Dcmi driver;
    Dcmi::Listing listing;
  };

  absl::Status KeepDaemonsRunning();
  void Open();
  void OnOpened(const absl::StatusOr<Opened>& opened, std::vector<int> nodes);
  void Subscribe(const Task& then);
  void OnEvents(const std::vector<DriverEvent>& events, bool lost);
  void Tick();

  const ServiceContext& context_;
  Engine& engine_;
  std::shared_ptr<const Host> host_;
  SocDaemons daemons_;
  std::optional<Dcmi> driver_;
  std::string open_failure_;
  absl::Status subscription_;
  Backoff retry_backoff_;
  Handle retry_;
  Handle inbox_;
  Handle ticks_;
  Handle samples_;
  Lane lane_;
  Lane tool_lane_;
  std::map<int, ChipWatcher> chips_;
  std::optional<BoardWatcher> board_;
  std::optional<ChipSearch> search_;
};

}  // namespace npud::monitor
