// Chooses each policy file's text: the ConfigMap's, else the file's, else none, which means built
// in. A text that is refused leaves the last good one in force, and that one is part of the saved
// state.
#pragma once

#include <map>
#include <string>

#include "common/base/status.h"
#include "services/monitor/state/monitor_state.h"

namespace npud::monitor {

// By name. A file that does not exist is left out.
using PolicyTexts = std::map<std::string, absl::StatusOr<std::string>>;

class PolicySources {
 public:
  // Puts the saved texts in force.
  static void Restore(MonitorState& state);

  // `config_map` is null while it is unknown; what last came from it then stays.
  void Update(MonitorState& state, const PolicyTexts& files, const api::FaultConfig* config_map);

  // Why each of the files that are refused at present is.
  const std::map<std::string, std::string>& errors() const { return errors_; }

 private:
  // These return whether the text in force has changed.
  bool Offer(MonitorState& state, const std::string& name, const absl::StatusOr<std::string>& text,
             bool from_config_map);
  bool Withdraw(MonitorState& state, const std::string& name);

  std::map<std::string, std::string> errors_;
};

}  // namespace npud::monitor
