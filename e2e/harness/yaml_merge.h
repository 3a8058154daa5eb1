#pragma once

#include <string>

namespace npud::e2e {

// `base` with the keys of `overrides`, at any depth, in place of its own.
std::string MergeYaml(const std::string& base, const std::string& overrides);

}  // namespace npud::e2e
