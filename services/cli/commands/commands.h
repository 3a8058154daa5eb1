// The commands that talk to the running suite.
#pragma once

#include "services/cli/commands/command.h"

namespace npud::cli {

// kProblemFound if a chip is faulty or a service is not ready.
ExitCode ShowStatus(const Arguments& arguments, const Settings& settings);
ExitCode Explain(const Arguments& arguments, const Settings& settings);
ExitCode Restart(const Arguments& arguments, const Settings& settings);
ExitCode Isolate(const Arguments& arguments, const Settings& settings);
ExitCode Release(const Arguments& arguments, const Settings& settings);
// Returns once no process of the suite has the driver loaded.
ExitCode Pause(const Arguments& arguments, const Settings& settings);
ExitCode Resume(const Arguments& arguments, const Settings& settings);

}  // namespace npud::cli
