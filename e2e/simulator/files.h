// The files that the simulator carries, and how it writes them. Failures throw.
#pragma once

#include <filesystem>
#include <string_view>

namespace npud {

// The simulator's own libraries, tools and node descriptions, by base name. Empty if unknown.
std::string_view SimulatorFile(std::string_view name);

namespace sim {

inline constexpr int kReadOnly = 0444;
inline constexpr int kProgram = 0555;

void MakeFolders(const std::filesystem::path& folder);
void WriteFile(const std::filesystem::path& path, std::string_view content, int mode = 0644);
void Link(const std::filesystem::path& link, const std::filesystem::path& target);

// Whether `folder` is a mounted sysfs or procfs.
bool BelongsToKernel(const std::filesystem::path& folder);
// Whether `root` is a plain folder, and not the root of a running system.
bool IsScratch(const std::filesystem::path& root);

}  // namespace sim
}  // namespace npud
