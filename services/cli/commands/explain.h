// npud explain CHIP|CODE
#pragma once

#include "services/cli/commands/command.h"

namespace npud::cli {

ExitCode Explain(const Arguments& arguments, const Settings& settings);

}  // namespace npud::cli
