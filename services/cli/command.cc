#include "services/cli/command.h"

#include <unistd.h>

#include "common/text.h"

namespace npud::cli {

settings::Invocation InvocationWith(std::vector<std::string> flags) {
  settings::Invocation invocation{std::move(flags)};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos)
      invocation.environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  if (const auto file = invocation.environment.find("NPUD_CONFIG");
      file != invocation.environment.end()) {
    invocation.arguments.insert(invocation.arguments.begin(), "-config=" + file->second);
  }
  return invocation;
}

settings::Invocation InvocationWith(const Arguments& arguments) {
  std::vector<std::string> flags;
  if (!arguments.config_file.empty()) flags = {"-config", arguments.config_file};
  return InvocationWith(std::move(flags));
}

absl::StatusOr<Settings> SettingsInForce(const Arguments& arguments) {
  const settings::Invocation invocation = InvocationWith(arguments);
  // A refused edit of the file must not hide the suite that still runs.
  const Path resolved = ResolvedSettingsFile(settings::LoadWhatIsValid(invocation));
  return Exists(resolved) ? settings::Load({{"-config", resolved}}) : settings::Load(invocation);
}

ExitCode Fail(const absl::Status& status, ExitCode code) {
  for (const std::string& line : SplitList(MessageOf(status), '\n'))
    fmt::print(stderr, "npud: {}\n", line);
  return code;
}

}  // namespace npud::cli
