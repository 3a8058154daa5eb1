#include "e2e/simulator/dsmi/install.h"

#include <fmt/core.h>

#include "e2e/simulator/behaviour.h"
#include "e2e/simulator/dsmi/privilege.h"
#include "e2e/simulator/files.h"

namespace npud::sim {

void InstallLowerHalf(const std::filesystem::path& root) {
  constexpr const char* kLibrary = "libdrvdsmi_host.so";
  WriteFile(root / kDriverFolder / "lib64/driver" / kLibrary, LowerHalfFile(kLibrary), kReadOnly);
  RecordHost(root);
  SharedNode(root).With([&](const Node& node) {
    if (!HasUnifiedBus(node) || BelongsToKernel(root / "sys")) return;
    for (const Chip& chip : node.chips) {
      WriteFile(root / fmt::format("sys/class/uburma/udma{}/device/numa", chip.physical_id),
                fmt::format("{:#x}\n", std::max(chip.numa_node, 0)));
    }
  });
}

}  // namespace npud::sim
