// Puts the simulator's lower half, libdrvdsmi_host.so, under a node that is installed already.
#pragma once

#include <filesystem>
#include <string_view>

namespace npud {

std::string_view LowerHalfFile(std::string_view name);

namespace sim {

// Only Huawei's libdcmi.so calls it; ours goes to the node directly. Failures throw.
void InstallLowerHalf(const std::filesystem::path& root);

}  // namespace sim
}  // namespace npud
