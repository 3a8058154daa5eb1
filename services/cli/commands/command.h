// What the subcommands have in common.
#pragma once

#include "common/rpc/client.h"
#include "common/service/service.h"
#include "common/settings/load.h"

namespace npud::cli {

enum ExitCode {
  kSuccess = 0,
  // The command worked, and found something wrong.
  kProblemFound = 1,
  // Bad arguments or settings.
  kUsage = 2,
  // The command could not do its work, as when the suite does not answer.
  kFailure = 3,
};

// A subcommand's words, with options in any place.
struct Arguments {
  std::vector<std::string> operands;
  std::string config_file;
  std::string reason;
  bool json = false;
  bool watch = false;
};

// Options take one dash or two, as in Go. `own_option` is the one that the command has besides -o
// and --config: "--watch", "--reason TEXT" or none.
absl::StatusOr<Arguments> ParseArguments(const std::vector<std::string>& words,
                                         std::string_view own_option);

// With the process's environment, and $NPUD_CONFIG as the file unless `flags` name another.
settings::Invocation InvocationWith(std::vector<std::string> flags);
settings::Invocation InvocationWith(const Arguments& arguments);

// The settings of the running suite if it has left them, else those that it would start with.
absl::StatusOr<Settings> SettingsInForce(const Arguments& arguments);

// Prints each line of the error, and returns `code`.
ExitCode Fail(const absl::Status& status, ExitCode code);
// Likewise. To name a chip or a code that does not exist is a usage error.
ExitCode Fail(const absl::Status& status);

// Calls a service of the running suite and waits for its answer.
template <typename Request, typename Response>
absl::StatusOr<Response> CallService(const Settings& settings, const std::string& service,
                                     rpc::Unary<Request, Response> method,
                                     const std::type_identity_t<Request>& request) {
  constexpr Duration kTimeout = 15s;
  Loop loop;
  return rpc::Client(loop, SocketOf(settings, service)).CallAndWait(method, request, kTimeout);
}

}  // namespace npud::cli
