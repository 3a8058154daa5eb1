#include "e2e/simulator/install.h"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <yaml-cpp/yaml.h>

#include <fstream>

#include "e2e/simulator/behaviour.h"
#include "e2e/simulator/description.h"

namespace npud::sim {
namespace {

namespace fs = std::filesystem;

bool BelongsToKernel(const fs::path& folder) {
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 &&
         (system.f_type == SYSFS_MAGIC || system.f_type == PROC_SUPER_MAGIC);
}

// Whatever the umask: the monitor refuses a library in a folder that a group may write.
void MakeFolders(const fs::path& folder) {
  if (fs::exists(folder)) return;
  MakeFolders(folder.parent_path());
  fs::create_directory(folder);
  fs::permissions(folder, static_cast<fs::perms>(0755));
}

void InstallDriver(const fs::path& root, const Node& node) {
  const fs::path driver = root / kDriverFolder;
  const std::string_view tool = SimulatorFile("driver_tool");
  WriteFile(driver / "lib64/libdcmi.so", SimulatorFile("libdcmi.so"), true);
  WriteFile(driver / "version.info", fmt::format("Version={}\n", View(node.driver_version)));
  WriteFile(root / "usr/local/bin/npu-smi", SimulatorFile("npu-smi"), true);
  if (node.family >= Family::k910) WriteFile(driver / "tools/hccn_tool", tool, true);
  if (node.family == Family::kA3) {
    WriteFile(driver / "lib64/liblingqu-dcmi.so", SimulatorFile("liblingqu-dcmi.so"), true);
  }
  if (node.system_on_chip) {
    for (const char* daemon : {"var/slogd", "var/dmp_daemon"}) WriteFile(root / daemon, tool, true);
  }
}

void InstallTopologyFile(const fs::path& path, const Node& node) {
  std::string peers;
  std::string edges;
  for (const Chip& chip : node.chips) {
    const char* comma = peers.empty() ? "" : ", ";
    peers += fmt::format(R"({}{{"local_id": {}}})", comma, chip.physical_id);
    edges += fmt::format(
        R"({}{{"net_layer": 0, "link_type": "PEER2NET", "topo_type": "CLOS", "local_a": {}, )"
        R"("local_a_ports": ["0/4", "1/5"]}})",
        comma, chip.physical_id);
  }
  WriteFile(path, fmt::format(R"({{"version": "2.0", "peer_count": {0}, "peer_list": [{1}], )"
                              R"("edge_count": {0}, "edge_list": [{2}]}})",
                              node.chips.size(), peers, edges));
}

void InstallDeviceNodes(const fs::path& root, const Node& node, const YAML::Node& extra) {
  auto names = extra.as<std::vector<std::string>>(std::vector<std::string>());
  names.insert(names.begin(), {"davinci_manager", "hisi_hdc", "devmm_svm"});
  for (unsigned minor = 0; const std::string& name : names) {
    MakeDeviceNode(root / "dev" / name, kManagementMajor, minor++);
  }
  for (const Chip& chip : node.chips) UpdateChipNode(root, node, chip);
  if (BelongsToKernel(root / "proc")) return;
  WriteFile(root / "proc/devices",
            fmt::format("Character devices:\n{:3} devdrv-cdev\n{:3} vdevdrv-cdev\n", kChipMajor,
                        kVnpuMajor));
}

// Makes the folder of a PCI device under the root complex of its NUMA node.
fs::path PciFolder(const fs::path& sys, unsigned bus, int numa_node) {
  const fs::path folder =
      sys / fmt::format("devices/pci0000:{:02x}/0000:{:02x}:00.0", std::max(numa_node, 0), bus);
  WriteFile(folder / "numa_node", fmt::format("{}\n", numa_node));
  return folder;
}

void Link(const fs::path& link, const fs::path& target) {
  MakeFolders(link.parent_path());
  fs::remove(link);
  fs::create_symlink(target.lexically_relative(link.parent_path()), link);
}

void InstallSysfs(const fs::path& sys, const Node& node, const YAML::Node& dpus) {
  for (const Chip& chip : node.chips) {
    const fs::path folder = PciFolder(sys, PciBusOf(chip), chip.numa_node);
    Link(sys / "bus/pci/devices" / folder.filename(), folder);
    if (chip.numa_node < 0) continue;
    WriteFile(sys / fmt::format("devices/system/node/node{}/cpulist", chip.numa_node),
              CpusOf(chip.numa_node) + "\n");
  }
  for (unsigned bus = 0x10; const YAML::Node& dpu : dpus) {
    const fs::path folder = PciFolder(sys, bus++, dpu["numa"].as<int>());
    const fs::path interface = sys / "class/net" / dpu["name"].as<std::string>();
    WriteFile(folder / "vendor", "0x19e5\n");
    WriteFile(folder / "device", "0x1825\n");
    WriteFile(folder / "slot_id", dpu["slot"].as<std::string>() + "\n");
    WriteFile(interface / "operstate", "up\n");
    Link(interface / "device", folder);
  }
}

}  // namespace

// Renames into place, so that a process which runs or reads the old file is not disturbed.
void WriteFile(const fs::path& path, std::string_view content, bool program) {
  MakeFolders(path.parent_path());
  const fs::path next = path.string() + ".new";
  if (!(std::ofstream(next, std::ios::binary) << content << std::flush)) {
    throw std::runtime_error("cannot write " + path.string());
  }
  fs::permissions(next, static_cast<fs::perms>(program ? 0755 : 0644));
  fs::rename(next, path);
}

void Install(const fs::path& root, const std::string& description) {
  const YAML::Node yaml = YAML::Load(description);
  MakeFolders(root / kStateFolder);
  SharedNode(root, SharedNode::Mode::kCreate).Change([&](Node& node) {
    Describe(root, yaml, node);
    InstallDeviceNodes(root, node, yaml["device_nodes"]);
    if (!BelongsToKernel(root / "sys")) InstallSysfs(root / "sys", node, yaml["dpus"]);
    if (const YAML::Node file = yaml["topology_file"]) {
      InstallTopologyFile(root / kDriverFolder / "topo/950" / file.as<std::string>(), node);
    }
    InstallDriver(root, node);
  });
}

}  // namespace npud::sim
