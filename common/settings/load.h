// Makes Settings from what the operator gave. An error lists every problem, one a line.
#pragma once

#include <map>

#include "common/settings/settings.h"

namespace npud::settings {

struct Invocation {
  // Upstream's flags, and -config FILE.
  std::vector<std::string> arguments;
  // A variable yields to the file and the flags, which must not contradict each other.
  std::map<std::string, std::string, std::less<>> environment;
  // Called as device-plugin, which has upstream's defaults.
  bool as_upstream = false;
};

absl::StatusOr<Settings> Load(const Invocation& invocation);

// For a caller that must get by despite an error: a setting with a problem has its default.
Settings LoadWhatIsValid(const Invocation& invocation);

// The flags that are no settings.
struct Request {
  Path config_file;
  bool help = false;
  bool version = false;
};
Request ReadRequest(const Invocation& invocation);

// Each setting with its flag, variable, range and default, for --help.
std::string DescribeAll(bool as_upstream);

// From a file's text alone. Parse("") gives the defaults.
absl::StatusOr<Settings> Parse(const std::string& yaml, const std::string& name = "settings");

// Every setting, in a form that Parse reads back.
std::string ToYaml(Settings settings);

// Copies the settings that may change while running. Returns the keys of the others that differ.
std::vector<std::string> ApplyLiveChanges(Settings edited, Settings& running);

}  // namespace npud::settings
