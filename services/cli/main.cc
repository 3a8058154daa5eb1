// The one binary: the supervisor, each service, and the operator's commands.
#include <malloc.h>

#include <algorithm>
#include <csignal>

#include "services/cli/commands/commands.h"
#include "services/cli/run.h"

namespace npud::cli {
namespace {

struct Command {
  std::string_view name;
  // Its one operand, or empty.
  std::string_view operand;
  // Beyond -o and --config.
  std::string_view option;
  std::string_view help;
  ExitCode (*run)(const Arguments&);
};

template <ExitCode (*kCommand)(const Arguments&, const Settings&)>
ExitCode OnRunningSuite(const Arguments& arguments) {
  const absl::StatusOr<Settings> settings = SettingsInForce(arguments);
  return settings.ok() ? kCommand(arguments, *settings) : Fail(settings.status(), kUsage);
}

constexpr auto kCommands = std::to_array<Command>({
    {"status", "", "--watch", "show each chip, who has it, and the services",
     OnRunningSuite<ShowStatus>},
    {"explain", "CHIP|CODE", "", "say why a chip is out and what brings it back",
     OnRunningSuite<Explain>},
    {"isolate", "CHIP", "--reason TEXT", "keep a chip out until it is released",
     OnRunningSuite<Isolate>},
    {"release", "CHIP", "", "end a chip's isolation", OnRunningSuite<Release>},
    {"pause", "", "", "withhold every chip and let go of the driver", OnRunningSuite<Pause>},
    {"resume", "", "", "load the driver again", OnRunningSuite<Resume>},
    {"restart", "SERVICE", "", "restart one service while the others carry on",
     OnRunningSuite<Restart>},
    {"doctor", "", "", "check driver, kubelet, runtime, rights and settings", Doctor},
    {"check-config", "FILE", "", "check a settings file", CheckConfig},
});

std::string Synopsis(const Command& command) {
  std::string text(command.name);
  if (!command.operand.empty()) text += fmt::format(" {}", command.operand);
  if (!command.option.empty()) text += fmt::format(" [{}]", command.option);
  return text;
}

void PrintUsage(std::FILE* out) {
  fmt::print(out,
             "npud offers a node's Ascend NPUs to Kubernetes.\n\nusage: npud COMMAND [-o json] "
             "[--config FILE]\n\n");
  fmt::print(out, "  {:30}{}\n", "run", "run the suite; `npud run --help` lists the settings");
  for (const Command& command : kCommands)
    fmt::print(out, "  {:30}{}\n", Synopsis(command), command.help);
  fmt::print(
      out,
      "\nExit status: 0 fine, 1 a problem was found, 2 bad arguments, 3 the command failed.\n");
}

bool IsHelp(const std::string& word) { return word == "--help" || word == "-help" || word == "-h"; }

ExitCode Dispatch(const Path& program, std::vector<std::string> words) {
  if (program.filename() == "device-plugin") return Run(std::move(words), /*as_upstream=*/true);
  if (words.empty()) {
    PrintUsage(stderr);
    return kUsage;
  }
  const std::string name = words.front();
  words.erase(words.begin());
  if (name == "run") return Run(std::move(words), /*as_upstream=*/false);
  if (name == "serve") return Serve(words);
  if (name == "version" || name == "--version") return Run({"-version"}, /*as_upstream=*/false);
  if (name == "help" || IsHelp(name)) {
    PrintUsage(stdout);
    return kSuccess;
  }
  const auto* command = std::ranges::find(kCommands, name, &Command::name);
  if (command == kCommands.end())
    return Fail(absl::NotFoundError("there is no command " + name + "; see npud --help"), kUsage);
  if (std::ranges::any_of(words, IsHelp)) {
    fmt::print("usage: npud {} [-o json] [--config FILE]\n\n  {}\n", Synopsis(*command),
               command->help);
    return kSuccess;
  }
  const absl::StatusOr<Arguments> arguments = ParseArguments(words, command->option);
  if (!arguments.ok()) return Fail(arguments.status(), kUsage);
  if (arguments->operands.size() != (command->operand.empty() ? 0 : 1)) {
    return Fail(absl::InvalidArgumentError("usage: npud " + Synopsis(*command)), kUsage);
  }
  return command->run(*arguments);
}

}  // namespace
}  // namespace npud::cli

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  // The threads are nearly idle, and an arena for each costs memory.
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): there is no other thread yet
  // common/rpc always polls its channels, so gRPC's timer for that would only wake an idle node.
  setenv("GRPC_CLIENT_CHANNEL_BACKUP_POLL_INTERVAL_MS", "0", 0);  // NOLINT(concurrency-mt-unsafe)
  const int code = npud::cli::Dispatch(argv[0], {argv + 1, argv + argc});
  std::fflush(nullptr);
  // gRPC's and the driver's threads still run, so nothing may be unloaded or destroyed under them.
  std::quick_exit(code);
}
