#include "e2e/simulator/package.h"

#include <fmt/core.h>

#include <string>
#include <vector>

#include "e2e/simulator/behaviour.h"
#include "e2e/simulator/files.h"

namespace npud::sim {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDcmiFolder = "usr/local/dcmi";
constexpr const char* kInstallInfo = "etc/ascend_install.info";
constexpr const char* kHdcConfig = "etc/hdcBasic.cfg";
constexpr const char* kLoaderConfig = "etc/ld.so.conf.d/ascend_driver_so.conf";
constexpr const char* kHccnLink = "usr/bin/hccn_tool";
constexpr auto kNpuSmi = std::to_array({"usr/local/bin/npu-smi", "usr/local/sbin/npu-smi"});

// The real libraries have no run path, so a system's loader must be told where their siblings are.
// Nothing can tell it of a scratch root, and only there do ours keep their run path.
void WriteLibrary(const fs::path& root, const fs::path& path, std::string_view name) {
  constexpr std::string_view kOrigin = "$ORIGIN";
  std::string content(SimulatorFile(name));
  for (size_t at = 0; !IsScratch(root) && (at = content.find(kOrigin)) != std::string::npos;) {
    content.replace(at, kOrigin.size(), "/absent");
  }
  WriteFile(root / path, content, kReadOnly);
}

void Copy(const fs::path& root, const fs::path& folder, std::initializer_list<const char*> names) {
  for (const char* name : names) WriteLibrary(root, folder / name, name);
}

void InstallLibraries(const fs::path& root, const Node& node) {
  const fs::path libraries = fs::path(kDriverFolder) / "lib64";
  Copy(root, libraries / "driver",
       {"libdcmi.so", "libdrvdsmi_host.so", "libdsmi_network.so", "libascend_hal.so"});
  Copy(root, libraries / "common", {"libc_sec.so", "libmmpa.so"});
  Copy(root, kDcmiFolder, {"libdcmi.so"});
  if (node.family == Family::kA3) Copy(root, libraries / "driver", {"liblingqu-dcmi.so"});
  if (HasUnifiedBus(node)) {
    WriteLibrary(root, libraries / "driver/libascend_hal.so", "libascend_hal_ub.so");
    Copy(root, "usr/lib64", {"liburma.so.0", "liburma_common.so.0", "libummu.so.1"});
    Copy(root, "usr/lib64/urma", {"liburma-udma.so"});
    WriteFile(root / "usr/bin/urma_admin", "#!/bin/sh\n", kProgram);
  }
}

void InstallTools(const fs::path& root, const Node& node) {
  const std::string_view tool = SimulatorFile("driver_tool");
  for (const char* path : kNpuSmi) WriteFile(root / path, SimulatorFile("npu-smi"), kProgram);
  if (node.family >= Family::k910) {
    WriteFile(root / kDriverFolder / "tools/hccn_tool", tool, kProgram);
    MakeFolders((root / kHccnLink).parent_path());
    fs::remove(root / kHccnLink);
    fs::create_symlink(fs::path("/") / kDriverFolder / "tools/hccn_tool", root / kHccnLink);
  }
  if (!node.system_on_chip) return;
  for (const char* daemon : {"var/slogd", "var/dmp_daemon"}) {
    WriteFile(root / daemon, tool, kProgram);
  }
}

void InstallSettings(const fs::path& root, const Node& node) {
  WriteFile(root / kDriverFolder / "version.info",
            fmt::format("Version={}\n", View(node.driver_version)), kReadOnly);
  WriteFile(root / kInstallInfo,
            "UserName=HwHiAiUser\nUserGroup=HwHiAiUser\nDriver_Install_Type=full\n"
            "Driver_Install_Path_Param=/usr/local/Ascend\nDriver_Install_For_All=yes\n"
            "Driver_Install_Mode=normal\nDriver_Install_Status=complete\n");
  WriteFile(root / kHdcConfig, "");
  if (!fs::exists(root / kVnpuConfig)) {
    WriteFile(root / kVnpuConfig,
              "vnpu_config_recover:enable\n[vnpu-config start]\n[vnpu-config end]\n", 0600);
  }
  WriteFile(root / kLoaderConfig,
            fmt::format("/{0}/lib64/common\n/{0}/lib64/driver\n/{0}/lib64\n", kDriverFolder), 0440);
  if (node.family < Family::k910) return;
  std::string addresses;
  for (const Chip& chip : node.chips) {
    if (View(chip.ip).empty()) continue;
    addresses += fmt::format("address_{}={}\n", chip.physical_id, View(chip.ip));
  }
  WriteFile(root / "etc/hccn.conf", addresses, 0640);
}

void InstallTopologyFile(const fs::path& root, const Node& node) {
  if (View(node.topology_file).empty()) return;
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
  WriteFile(root / kDriverFolder / "topo/950" / View(node.topology_file),
            fmt::format(R"({{"version": "2.0", "peer_count": {0}, "peer_list": [{1}], )"
                        R"("edge_count": {0}, "edge_list": [{2}]}})",
                        node.chips.size(), peers, edges),
            kReadOnly);
}

std::vector<std::string_view> ManagementNodes(const Node& node) {
  std::vector<std::string_view> names = {"davinci_manager", "hisi_hdc", "devmm_svm"};
  for (const Name& name : node.device_nodes) names.push_back(View(name));
  return names;
}

}  // namespace

void InstallDriver(const fs::path& root, Node& node) {
  node.driver_removed = false;
  ++node.driver_generation;
  for (unsigned minor = 0; const std::string_view name : ManagementNodes(node)) {
    MakeDeviceNode(root / "dev" / name, kManagementMajor, minor++);
  }
  UpdateChipNodes(root, node);
  InstallTopologyFile(root, node);
  InstallTools(root, node);
  InstallSettings(root, node);
  InstallLibraries(root, node);
}

void RemoveDriver(const fs::path& root, Node& node) {
  node.driver_removed = true;
  ++node.driver_generation;
  UpdateChipNodes(root, node);
  for (const std::string_view name : ManagementNodes(node)) fs::remove(root / "dev" / name);
  fs::remove_all(root / kDriverFolder);
  fs::remove_all(root / kDcmiFolder);
  for (const char* path : {kInstallInfo, kHdcConfig, kLoaderConfig, kHccnLink})
    fs::remove(root / path);
  for (const char* path : kNpuSmi) fs::remove(root / path);
  std::error_code not_empty;
  const fs::path ascend = (root / kDriverFolder).parent_path();
  if (!fs::is_symlink(ascend)) fs::remove(ascend, not_empty);
}

}  // namespace npud::sim
