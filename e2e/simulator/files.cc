#include "e2e/simulator/files.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <fstream>

namespace npud::sim {

namespace fs = std::filesystem;

// Whatever the umask: the monitor refuses a library in a folder that a group may write.
void MakeFolders(const fs::path& folder) {
  if (fs::exists(folder)) return;
  MakeFolders(folder.parent_path());
  fs::create_directory(folder);
  fs::permissions(folder, static_cast<fs::perms>(0755));
}

// Renames into place, so that a process which runs or reads the old file is not disturbed.
void WriteFile(const fs::path& path, std::string_view content, int mode) {
  MakeFolders(path.parent_path());
  const fs::path next = path.string() + ".new";
  if (!(std::ofstream(next, std::ios::binary) << content << std::flush)) {
    throw std::runtime_error("cannot write " + path.string());
  }
  fs::permissions(next, static_cast<fs::perms>(mode));
  fs::rename(next, path);
}

void Link(const fs::path& link, const fs::path& target) {
  MakeFolders(link.parent_path());
  fs::remove(link);
  fs::create_symlink(target.lexically_relative(link.parent_path()), link);
}

bool BelongsToKernel(const fs::path& folder) {
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 &&
         (system.f_type == SYSFS_MAGIC || system.f_type == PROC_SUPER_MAGIC);
}

bool IsScratch(const fs::path& root) { return !BelongsToKernel(root / "proc"); }

}  // namespace npud::sim
