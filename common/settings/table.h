// The declaration of each setting. Parsing, --help and the checks of docs and chart follow from it.
#pragma once

#include <optional>
#include <string_view>

#include "common/settings/field.h"

namespace npud::settings {

struct Declaration {
  // In the YAML file, with a dot between section and name.
  std::string_view key;
  Field field;
  // A list's items are separated by commas.
  std::string_view default_value;
  std::string_view help;
  // Upstream's flag and environment variable, if it has one.
  std::string_view flag;
  std::string_view variable;
  // The default under the name device-plugin, where upstream's differs.
  std::optional<std::string_view> upstream_default;
  // The flag's lowest value, where upstream is stricter than the file.
  std::optional<int> flag_minimum;
  // Whether an edit applies without a restart.
  bool live = false;
};

// The fields read from and write to `settings`. Read them in order: hostRoot comes first.
std::vector<Declaration> Declare(Settings& settings);

}  // namespace npud::settings
