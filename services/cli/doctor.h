// `npud doctor`: checks what the suite depends on, even when it is down.
#pragma once

#include "services/cli/commands/command.h"

namespace npud::cli {

// kProblemFound if any check fails.
ExitCode Doctor(const Arguments& arguments);

}  // namespace npud::cli
