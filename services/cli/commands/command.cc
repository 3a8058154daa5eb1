#include "services/cli/commands/command.h"

#include <unistd.h>

#include "common/base/text.h"
#include "common/base/utf8.h"

namespace npud::cli {

absl::StatusOr<Arguments> ParseArguments(const std::vector<std::string>& words,
                                         std::string_view own_option) {
  Arguments arguments;
  std::string output = "text";
  std::map<std::string, std::string*> valued = {
      {"o", &output}, {"output", &output}, {"config", &arguments.config_file}};
  if (own_option.starts_with("--reason")) valued["reason"] = &arguments.reason;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (!word->starts_with('-')) {
      arguments.operands.push_back(*word);
      continue;
    }
    const size_t dashes = word->starts_with("--") ? 2 : 1;
    const size_t equals = word->find('=');
    const auto option = valued.find(word->substr(dashes, equals - dashes));
    if (own_option == "--watch" && (*word == "--watch" || *word == "-w")) {
      arguments.watch = true;
    } else if (option == valued.end()) {
      return absl::InvalidArgumentError("there is no option " + Excerpt(*word, 100));
    } else if (equals != std::string::npos) {
      *option->second = word->substr(equals + 1);
    } else if (++word != words.end()) {
      *option->second = *word;
    } else {
      return absl::InvalidArgumentError(words.back() + " needs a value");
    }
  }
  arguments.json = EqualsIgnoringCase(output, "json");
  if (!arguments.json && output != "text")
    return absl::InvalidArgumentError("-o takes json or text");
  arguments.reason = Excerpt(arguments.reason, arguments.reason.size());
  return arguments;
}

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

ExitCode Fail(const absl::Status& status) {
  return Fail(status, absl::IsNotFound(status) ? kUsage : kFailure);
}

}  // namespace npud::cli
