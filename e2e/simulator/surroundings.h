// What the library finds around it. Under a scratch root, it looks only there.
#pragma once

#include <filesystem>

namespace npud::sim {

// It tells the library the cards' slots, and whether the machine is virtual.
inline constexpr std::string_view kDmidecode = "/usr/sbin/dmidecode";

bool InContainer(const std::filesystem::path& root);
// Whoever made a scratch root is its superuser.
bool IsUnprivileged(const std::filesystem::path& root);
// `name` is an absolute path, or is looked for as a shell would.
bool CanRun(const std::filesystem::path& root, std::string_view name);

}  // namespace npud::sim
