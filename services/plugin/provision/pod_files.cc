#include "services/plugin/provision/pod_files.h"

#include <fmt/core.h>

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
// The Atlas 200 and the Atlas 500.
constexpr std::string_view k310 = "tools /home/data/miniD/driver/lib64";
constexpr std::string_view k310B =
    "/var/slogd /var/dmp_daemon /etc/ld.so.conf.d/mind_so.conf /usr/lib64/aicpu_kernels "
    "/usr/lib64/libaicpu_processer.so /usr/lib64/libaicpu_prof.so /usr/lib64/libaicpu_scheduler.so "
    "/usr/lib64/libaicpu_sharder.so /usr/lib64/libadump.so /usr/lib64/libtsd_eventclient.so "
    "/usr/lib64/libdcmi.so /usr/lib64/libdrvdsmi.so /usr/lib64/libmmpa.so "
    "/usr/lib64/libmpi_dvpp_adapter.so /usr/lib64/libstackcore.so /usr/lib64/libsemanage.so.2 "
    "/usr/lib64/libcrypto.so.1.1 /usr/lib/aarch64-linux-gnu/libcrypto.so.1.1 "
    "/usr/lib64/libyaml-0.so.2 /usr/lib/aarch64-linux-gnu/libyaml-0.so.2";

std::vector<std::string_view> ListsFor(const api::Hardware& hardware) {
  const FamilyTraits& traits = TraitsOf(hardware);
  if (traits.unified_bus) return {kAlways, kTraining, kUnifiedBus};
  if (traits.has_network) return {kAlways, kTraining};
  if (traits.family == api::FAMILY_310) return {kAlways, kSystemOnChip, k310};
  if (traits.family == api::FAMILY_310B) return {kAlways, kSystemOnChip, k310B};
  if (AllProductsAre(hardware, &ProductTraits::system_on_chip)) return {kAlways, kSystemOnChip};
  return {kAlways};
}

class Collector {
 public:
  explicit Collector(const HostFiles& host) : host_(host), driver_(host.DriverDirectory()) {}

  void AddMatches(const Path& pattern) {
    const std::string name = pattern.filename();
    if (!name.ends_with('*')) {
      Add(pattern);
      return;
    }
    const Path folder = pattern.parent_path();
    if (std::exchange(listed_, folder) != folder) names_ = host_.List(folder);
    const std::string stem = name.substr(0, name.size() - 1);
    for (const std::string& each : names_) {
      if (each.starts_with(stem)) Add(folder / each);
    }
  }

  void Add(const Path& path) {
    const Path on_host = driver_ / path;
    if (!host_.Has(on_host)) return;
    Place(on_host, on_host);
    // Images look for the driver in the usual place, and those based on Debian never in /usr/lib64.
    if (path.is_relative()) Place(on_host, kUsualDriverDirectory / path);
    if (path.parent_path() == "/usr/lib64") Place(on_host, "/usr/lib" / path.filename());
  }

  std::vector<PodFile> Take() { return std::move(files_); }

 private:
  void Place(const Path& on_host, Path in_pod) {
    const auto taken = [&](const PodFile& file) { return file.in_pod.native() == in_pod.native(); };
    if (std::ranges::none_of(files_, taken)) files_.push_back({on_host, std::move(in_pod)});
  }

  const HostFiles& host_;
  Path driver_;
  Path listed_;
  std::vector<std::string> names_;
  std::vector<PodFile> files_;
};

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
  Collector files(host);
  for (const std::string_view list : ListsFor(hardware)) {
    for (const std::string& pattern : SplitList(list, ' ')) files.AddMatches(pattern);
  }
  for (const HostPath& path : settings.allocation.driver_mounts) files.Add(path.on_host);
  return files.Take();
}

}  // namespace npud::plugin
