#include "e2e/harness/yaml_merge.h"

#include <yaml-cpp/yaml.h>

namespace npud::e2e {
namespace {

void Merge(YAML::Node into, const YAML::Node& from) {
  for (const auto& entry : from) {
    const std::string& key = entry.first.Scalar();
    if (entry.second.IsMap() && into[key].IsMap()) {
      Merge(into[key], entry.second);
    } else {
      into[key] = entry.second;
    }
  }
}

}  // namespace

std::string MergeYaml(const std::string& base, const std::string& overrides) {
  const YAML::Node merged = YAML::Load(base);
  Merge(merged, YAML::Load(overrides));
  return YAML::Dump(merged) + "\n";
}

}  // namespace npud::e2e
