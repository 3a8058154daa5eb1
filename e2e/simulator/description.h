// Reads a node's YAML description. docs/simulator.md lists the keys.
#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>

#include "e2e/simulator/node.h"

namespace npud::sim {

// Fills a zeroed `node`, and makes the device nodes of its vNPUs. Throws if `yaml` is wrong.
void Describe(const std::filesystem::path& root, const YAML::Node& yaml, Node& node);

}  // namespace npud::sim
