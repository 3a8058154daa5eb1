#include "services/plugin/provision/pod_files.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/npu/board.h"
#include "common/npu/family.h"

namespace npud::plugin {
namespace {

// Paths, separated by spaces. A relative one is in the driver's folder. * may end a name.
constexpr std::string_view kAlways =
    "lib64 include version.info topo /etc/ascend_install.info /var/queue_schedule";
constexpr std::string_view kTraining =
    "tools/hccn_tool /usr/bin/hccn_tool /etc/hccn.conf /etc/hccl_rootinfo.json";
constexpr std::string_view kUnifiedBus =
    "/usr/lib64/urma /usr/lib64/liburma* /usr/lib64/libummu* /usr/lib64/libnl* "
    "/usr/bin/urma_admin /usr/bin/urma_perftest /usr/bin/urma_ping";
constexpr std::string_view kSystemOnChip = "/etc/hdcBasic.cfg /etc/sys_version.conf";
constexpr std::string_view k310B =
    "/var/slogd /var/dmp_daemon /etc/ld.so.conf.d/mind_so.conf /usr/lib64/aicpu_kernels "
    "/usr/lib64/libaicpu_processer.so /usr/lib64/libaicpu_prof.so /usr/lib64/libaicpu_scheduler.so "
    "/usr/lib64/libaicpu_sharder.so /usr/lib64/libadump.so /usr/lib64/libtsd_eventclient.so "
    "/usr/lib64/libdcmi.so /usr/lib64/libdrvdsmi.so /usr/lib64/libmmpa.so "
    "/usr/lib64/libmpi_dvpp_adapter.so /usr/lib64/libstackcore.so /usr/lib64/libsemanage.so.2 "
    "/usr/lib64/libcrypto.so.1.1 /usr/lib/aarch64-linux-gnu/libcrypto.so.1.1 "
    "/usr/lib64/libyaml-0.so.2 /usr/lib/aarch64-linux-gnu/libyaml-0.so.2";

// What a family needs beyond kAlways and what its traits bring.
constexpr auto kFamilyFiles = std::to_array<std::pair<api::Family, std::string_view>>({
    {api::FAMILY_310, kSystemOnChip},  // the Atlas 200 and the Atlas 500
    {api::FAMILY_310, "tools /home/data/miniD/driver/lib64"},
    {api::FAMILY_310B, kSystemOnChip},
    {api::FAMILY_310B, k310B},
});

std::vector<std::string_view> ListsFor(const api::Hardware& hardware) {
  const FamilyTraits& traits = TraitsOf(hardware);
  std::vector lists = {kAlways};
  if (traits.has_network || traits.unified_bus) lists.push_back(kTraining);
  if (traits.unified_bus) lists.push_back(kUnifiedBus);
  if (AllProductsAre(hardware, &ProductTraits::system_on_chip)) lists.push_back(kSystemOnChip);
  for (const auto& [family, list] : kFamilyFiles) {
    if (family == traits.family) lists.push_back(list);
  }
  return lists;
}

// The paths that `patterns` match. Each folder is listed once.
std::vector<Path> Expand(const HostFiles& host, std::string_view patterns) {
  std::vector<Path> paths;
  std::map<Path, std::vector<std::string>> folders;
  for (const std::string& pattern : SplitList(patterns, ' ')) {
    if (!pattern.ends_with('*')) {
      paths.emplace_back(pattern);
      continue;
    }
    const Path stem = pattern.substr(0, pattern.size() - 1);
    const auto [folder, added] = folders.try_emplace(stem.parent_path());
    if (added) folder->second = host.List(folder->first);
    for (const std::string& name : folder->second) {
      // NAME.so.1.2.3 goes with the next package update, and the pod could then never restart.
      if (name.starts_with(stem.filename().native()) &&
          !RE2::PartialMatch(name, R"(\.so\.\d+\.)")) {
        paths.push_back(folder->first / name);
      }
    }
  }
  return paths;
}

}  // namespace

absl::Status CheckDriverLibraries(const HostFiles& host, const Settings& settings) {
  const Path libraries = host.DriverDirectory() / "lib64";
  std::vector<Path> folders = {libraries / "driver", libraries, "/usr/lib64",
                               "/home/data/miniD/driver/lib64"};
  for (const HostPath& folder : settings.driver.library_path) folders.push_back(folder.on_host);
  for (const Path& folder : folders) {
    if (host.Has(folder / "libascend_hal.so") || host.Has(folder / "libdcmi.so")) {
      return absl::OkStatus();
    }
  }
  return absl::FailedPreconditionError(fmt::format(
      "the driver's libraries are missing from {} (driver.directory)", libraries.string()));
}

std::vector<PodFile> FilesForPods(const HostFiles& host, const api::Hardware& hardware,
                                  const Settings& settings) {
  const Path driver = host.DriverDirectory();
  std::vector<PodFile> files;
  const auto add = [&](const Path& path) {
    const Path on_host = driver / path;
    if (!host.Has(on_host)) return;
    const auto place = [&](const Path& in_pod) {
      const auto taken = [&](const PodFile& file) {
        return file.in_pod.native() == in_pod.native();
      };
      if (std::ranges::none_of(files, taken)) files.push_back({on_host, in_pod});
    };
    place(on_host);
    // Images look for the driver in the usual place, and those based on Debian never in /usr/lib64.
    if (path.is_relative()) place(kUsualDriverDirectory / path);
    if (path.parent_path() == "/usr/lib64") place("/usr/lib" / path.filename());
  };
  for (const std::string_view list : ListsFor(hardware))
    std::ranges::for_each(Expand(host, list), add);
  for (const HostPath& path : settings.allocation.driver_mounts) add(path.on_host);
  return files;
}

}  // namespace npud::plugin
