// The commands that need no running suite.
#pragma once

#include "services/cli/commands/command.h"

namespace npud::cli {

// The checks of settings that a file alone cannot decide, because they depend on the node.
absl::Status CheckAgainstNode(const Settings& settings);

// `npud run`, and the binary under the name device-plugin. They take upstream's flags.
ExitCode Run(std::vector<std::string> flags, bool as_upstream);

// `npud serve NAME -config FILE`, which the supervisor calls.
ExitCode Serve(const std::vector<std::string>& words);

// Both give kProblemFound if a check fails.
ExitCode Doctor(const Arguments& arguments);
ExitCode CheckConfig(const Arguments& arguments);

}  // namespace npud::cli
