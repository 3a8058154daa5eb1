#include "e2e/simulator/dsmi/privilege.h"

#include <linux/capability.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>

#include "e2e/simulator/shared_node.h"

namespace npud::sim {
namespace {

namespace fs = std::filesystem;

fs::path HostFile(const fs::path& root) { return root / kStateFolder / "simulated-host"; }

std::string MountNamespace() { return fs::read_symlink("/proc/thread-self/ns/mnt"); }

// Of the calling thread, and only those that the driver knows of.
uint64_t Capabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> halves{};
  syscall(SYS_capget, &header, halves.data());
  const uint64_t all = uint64_t{halves[1].effective} << 32U | halves[0].effective;
  return all & ((uint64_t{2} << CAP_AUDIT_READ) - 1);
}

bool CgroupsAreReadOnly() {
  struct statvfs mount{};
  return statvfs("/sys/fs/cgroup/memory", &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0;
}

}  // namespace

void RecordHost(const fs::path& root) {
  if (!(std::ofstream(HostFile(root)) << MountNamespace() << ' ' << Capabilities() << std::flush)) {
    throw std::runtime_error("cannot write " + HostFile(root).string());
  }
}

bool IsPrivileged(const fs::path& root) {
  std::string mount_namespace;
  uint64_t every = 0;
  if (!(std::ifstream(HostFile(root)) >> mount_namespace >> every)) return false;
  if (MountNamespace() == mount_namespace) return true;
  return (Capabilities() & every) == every && !CgroupsAreReadOnly();
}

}  // namespace npud::sim
