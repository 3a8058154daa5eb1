// `npud status`: the chips, who has them, and the services, on one screen.
#pragma once

#include "services/cli/commands/command.h"

namespace npud::cli {

// kProblemFound if a chip is faulty or a service is not ready.
ExitCode ShowStatus(const Arguments& arguments, const Settings& settings);

}  // namespace npud::cli
