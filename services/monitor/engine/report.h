// What the monitor tells people: log lines and metrics.
#pragma once

#include "common/service/metrics.h"
#include "services/monitor/model/model.h"

namespace npud::monitor {

class Reporter {
 public:
  // What `loaded` holds has been reported by an earlier process.
  explicit Reporter(const stored::Node& loaded);

  // Logs and counts what has happened since the last call.
  void Report(const Model& model, Metrics& metrics);

 private:
  void ReportEscalations(const stored::Node& node);
  void ReportUnknownChips(const Model& model);

  uint64_t last_event_;
  uint64_t last_notice_;
  std::map<std::pair<int, Code>, api::Level> escalated_;
  std::set<int> unknown_;
  std::set<std::string> blocked_resets_;
};

// The gauges of this instant.
void CollectGauges(const Model& model, const api::Hardware& published, Metrics& scrape);

// The chips whose state is unknown, and the first one's reason. Empty if there are none.
std::string DescribeUnknownChips(const Model& model);

}  // namespace npud::monitor
