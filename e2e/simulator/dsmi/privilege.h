// Whether the kernel's driver would count this process as the host's, or as a plain container's.
//
// The real one trusts the host's mount namespace, and any process that has every capability and a
// writable cgroup tree. Here the host is whoever installed the node, and "every capability" is all
// that the installer had, because a test machine may lack some.
#pragma once

#include <filesystem>

namespace npud::sim {

void RecordHost(const std::filesystem::path& root);
bool IsPrivileged(const std::filesystem::path& root);

}  // namespace npud::sim
