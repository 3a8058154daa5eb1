// Puts a node on disk: its state, the host's sysfs, and the driver.
#pragma once

#include <filesystem>
#include <string>

namespace npud::sim {

// `description` is YAML, as in nodes/. Throws if it is wrong or the root cannot be written.
void Install(const std::filesystem::path& root, const std::string& description);

}  // namespace npud::sim
