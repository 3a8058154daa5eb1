// Decides when to look for chips that the driver has not listed. Its list is fixed when the library
// starts, so looking again takes a fresh process.
#pragma once

#include "common/driver/dcmi.h"
#include "services/monitor/engine/engine.h"

namespace npud::monitor {

class ChipSearch {
 public:
  // `nodes` are the numbers of the /dev/davinci* that existed before the library started.
  ChipSearch(const Settings& settings, Engine& engine, const Dcmi& driver,
             const Dcmi::Listing& listing, std::vector<int> nodes);

  // Once in each poll period. True if the process should make way for a fresh one.
  bool WantsRestart();

  // Empty unless chips have been missing for longer than driver.startTimeout.
  std::string Overdue() const;

 private:
  std::string Missing(const std::vector<int>& nodes) const;

  const Settings& settings_;
  Engine& engine_;
  std::string incomplete_;
  std::set<int> listed_nodes_;
  std::vector<int> first_nodes_;
  Millis started_at_;
  std::string missing_;
  bool warned_ = false;
};

std::vector<int> ChipNodesIn(const Path& dev);

}  // namespace npud::monitor
