// Puts a node on disk as a driver installation would: libraries, tools, /dev and sysfs.
#pragma once

#include <filesystem>
#include <string>

namespace npud {

// The simulator's own libraries, tools and node descriptions, by base name. Empty if unknown.
std::string_view SimulatorFile(std::string_view name);

namespace sim {

// `description` is YAML, as in nodes/. Throws if it is wrong or the root cannot be written.
void Install(const std::filesystem::path& root, const std::string& description);

void WriteFile(const std::filesystem::path& path, std::string_view content, bool program = false);

}  // namespace sim
}  // namespace npud
