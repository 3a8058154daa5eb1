// This process's one session with the driver: waits for it, lists the chips, subscribes to their
// events, and has each chip polled. The library cannot be unloaded, so to let go of it, or to load
// a new one, the process ends and the supervisor starts another.
#pragma once

#include <map>

#include "common/async/folder_watcher.h"
#include "common/driver/installation.h"
#include "common/driver/soc_daemons.h"
#include "services/monitor/watchers/board_watcher.h"
#include "services/monitor/watchers/chip_search.h"
#include "services/monitor/watchers/chip_watcher.h"

namespace npud::monitor {

class DriverSession {
 public:
  DriverSession(const ServiceContext& context, Engine& engine);

  void CarryOut(const Orders& orders);
  // Once a pause or its end has been saved. True if this process is ending, to let go of the
  // driver.
  bool FollowPause();

  absl::StatusOr<ChipWatcher*> WatcherOf(int chip);

  // What is wrong with the driver, beyond single chips.
  std::vector<std::string> Troubles() const;
  void Collect(Metrics& scrape) const;

 private:
  struct Opened {
    Dcmi driver;
    Dcmi::Listing listing;
    // The numbers of the /dev/davinci* that existed before the library started.
    std::vector<int> nodes;
  };

  absl::Status KeepDaemonsRunning();
  Async<> Open();
  Async<absl::StatusOr<Opened>> TryToOpen();
  void Watch(const Opened& opened);
  bool EndIfDriverChanged();
  void EndProcess();
  Async<> SaveAndStop();
  Async<> Reset(ResetCall call);
  Async<> Subscribe();
  bool LacksEvents() const;
  void OnEvents(const std::vector<DriverEvent>& events, bool lost);
  void Tick();

  const ServiceContext& context_;
  Engine& engine_;
  std::shared_ptr<const DriverPaths> paths_;
  SocDaemons daemons_;
  CallQueue calls_;
  CallQueue programs_;
  bool started_ = false;
  bool ending_ = false;
  std::optional<Installation> installation_;
  std::optional<DriverAccess> driver_;
  // The chips' device nodes at the first try to initialise the library, and when that was.
  std::optional<std::pair<std::vector<int>, Instant>> first_try_;
  // Absent until the first try has ended.
  std::optional<absl::Status> subscription_;
  // The chip that the library sends a message to when it subscribes, if any.
  std::optional<int> subscribes_through_;
  SingleFlight subscribe_{context_.loop, [this] { return Subscribe(); }};
  std::optional<FolderWatcher> device_nodes_;
  Handle inbox_;
  Handle ticks_;
  Handle samples_;
  std::map<int, ChipWatcher> chips_;
  std::optional<BoardWatcher> board_;
  std::optional<ChipSearch> search_;
  TaskGroup flows_{context_.loop};
};

}  // namespace npud::monitor
