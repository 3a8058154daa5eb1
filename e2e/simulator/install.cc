#include "e2e/simulator/install.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include "e2e/simulator/behaviour.h"
#include "e2e/simulator/description.h"
#include "e2e/simulator/files.h"
#include "e2e/simulator/package.h"

namespace npud::sim {
namespace {

namespace fs = std::filesystem;

// Makes the folder of a PCI device behind its bus's bridge, in its NUMA node's root complex.
fs::path PciFolder(const fs::path& sys, PciAddress address, int numa_node) {
  const fs::path folder =
      sys / fmt::format("devices/pci0000:{0:02x}/0000:{0:02x}:{1:02x}.{2}/0000:{3:02x}:{4:02x}.0",
                        std::max(numa_node, 0), address.bus / 8, address.bus % 8, address.bus,
                        address.device);
  WriteFile(folder / "numa_node", fmt::format("{}\n", numa_node));
  return folder;
}

void InstallSysfs(const fs::path& sys, const Node& node, const YAML::Node& dpus) {
  for (const Chip& chip : node.chips) {
    const fs::path folder = PciFolder(sys, PciAddressOf(node, chip), chip.numa_node);
    Link(sys / "bus/pci/devices" / folder.filename(), folder);
    const int numa_node = std::max(chip.numa_node, 0);
    WriteFile(sys / fmt::format("devices/system/node/node{}/cpulist", numa_node),
              CpusOf(numa_node) + "\n");
  }
  for (unsigned bus = 0x10; const YAML::Node& dpu : dpus) {
    const fs::path folder = PciFolder(sys, {bus++}, dpu["numa"].as<int>());
    const fs::path interface = sys / "class/net" / dpu["name"].as<std::string>();
    WriteFile(folder / "vendor", "0x19e5\n");
    WriteFile(folder / "device", "0x1825\n");
    WriteFile(folder / "slot_id", dpu["slot"].as<std::string>() + "\n");
    WriteFile(interface / "operstate", "up\n");
    Link(interface / "device", folder);
  }
}

// What a host has besides the driver. The library looks for these programs, and never runs them.
void InstallHost(const fs::path& root, const Node& node, const YAML::Node& dpus) {
  for (const char* program : {"bin/sh", "usr/bin/find", "usr/bin/grep", "usr/sbin/dmidecode"}) {
    if (IsScratch(root)) WriteFile(root / program, "", kProgram);
  }
  if (!BelongsToKernel(root / "sys")) InstallSysfs(root / "sys", node, dpus);
  if (BelongsToKernel(root / "proc")) return;
  WriteFile(root / "proc/devices",
            fmt::format("Character devices:\n{:3} devdrv-cdev\n{:3} vdevdrv-cdev\n", kChipMajor,
                        kVnpuMajor));
}

}  // namespace

void Install(const fs::path& root, const std::string& description) {
  const YAML::Node yaml = YAML::Load(description);
  MakeFolders(root / kStateFolder);
  SharedNode(root, SharedNode::Mode::kCreate).Change([&](Node& node) {
    Describe(root, yaml, node);
    InstallHost(root, node, yaml["dpus"]);
    InstallDriver(root, node);
  });
}

}  // namespace npud::sim
