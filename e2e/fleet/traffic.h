// What the fleet asks of the API server: requests from its audit log, and connections and bytes
// from packet counters in the cluster's own network.
#pragma once

#include <fstream>
#include <map>

#include "common/base/clock.h"
#include "e2e/harness/cluster.h"

namespace npud::e2e {

// The API server's service address, which nothing but the fleet uses.
inline constexpr const char* kFleetsServer = "10.96.0.1";

class Traffic {
 public:
  Traffic(const Cluster& cluster, int nodes);

  // Runs TestLoop() until no request has come for that long.
  void AwaitSilence(Duration time);

  // Prints what has passed since the last report.
  void Report(const std::string& phase);

 private:
  struct Counters {
    int64_t connections = 0, sent = 0, received = 0;
  };

  Counters ReadCounters() const;
  // Returns whether there were new requests.
  bool ReadAudit();

  const Cluster& cluster_;
  int nodes_;
  std::ifstream audit_;
  std::string line_;  // As much of the audit log's last line as has been written.
  Counters reported_;
  std::map<std::string, int> requests_;  // By "VERB RESOURCE", and the status if it is an error.
  std::map<int64_t, int> by_second_;
};

}  // namespace npud::e2e
