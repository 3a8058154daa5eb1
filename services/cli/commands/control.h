// The commands that change the running suite.
#pragma once

#include "services/cli/commands/command.h"

namespace npud::cli {

ExitCode Restart(const Arguments& arguments, const Settings& settings);
ExitCode Isolate(const Arguments& arguments, const Settings& settings);
ExitCode Release(const Arguments& arguments, const Settings& settings);
// Returns once no process of the suite has the driver loaded.
ExitCode Pause(const Arguments& arguments, const Settings& settings);
ExitCode Resume(const Arguments& arguments, const Settings& settings);

}  // namespace npud::cli
