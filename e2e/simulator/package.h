// The driver package: the files and device nodes that Huawei's installer puts on a host.
#pragma once

#include <filesystem>

#include "e2e/simulator/node.h"

namespace npud::sim {

void InstallDriver(const std::filesystem::path& root, Node& node);

// Leaves what the real uninstaller leaves: /etc/hccn.conf, and the UMDK, which is not the driver's.
void RemoveDriver(const std::filesystem::path& root, Node& node);

}  // namespace npud::sim
