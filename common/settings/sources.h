// Finds the values that a file, a command line or the environment gives for settings.
#pragma once

#include <map>
#include <span>

#include "common/settings/load.h"
#include "common/settings/table.h"

namespace npud::settings {

using Environment = std::map<std::string, std::string, std::less<>>;

struct Given {
  Texts texts;
  // How to name it in a message, such as "npud.yaml line 3: log.level" or "-logLevel".
  std::string origin;
};

struct Source {
  std::map<std::string_view, Given> values;  // by key
  std::vector<std::string> problems;
};

Source FromYaml(std::span<const Declaration> table, const std::string& name,
                const std::string& text);

Source FromEnvironment(std::span<const Declaration> table, const Environment& environment);

struct CommandLine : Source, Request {};

// Go's syntax: one dash or two, "-x=v", "-x v" unless x is a boolean, and an end at "--".
CommandLine FromFlags(std::span<const Declaration> table, std::span<const std::string> arguments);

}  // namespace npud::settings
