// What the library finds around it. Under a scratch root, it looks only there.
#pragma once

#include <filesystem>

namespace npud::sim {

bool InContainer(const std::filesystem::path& root);
// Whoever made a scratch root is its superuser.
bool IsUnprivileged(const std::filesystem::path& root);
// `name` is an absolute path, or is looked for as a shell would.
bool CanRun(const std::filesystem::path& root, std::string_view name);

}  // namespace npud::sim
