#include "common/driver/installation.h"

#include <fmt/core.h>
#include <link.h>
#include <sys/stat.h>

namespace npud {
namespace {

std::vector<Path> LoadedLibraries() {
  std::vector<Path> files;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* list) {
        static_cast<std::vector<Path>*>(list)->emplace_back(library->dlpi_name);
        return 0;
      },
      &files);
  return files;
}

// A device node's times say nothing of the driver. A new file may get the old one's inode.
std::string StampOf(const Path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return "";
  const timespec written = S_ISREG(status.st_mode) ? status.st_mtim : timespec{};
  return fmt::format("{} {} {} {}", status.st_dev, status.st_ino, written.tv_sec, written.tv_nsec);
}

}  // namespace

Installation::Installation(const Library& library, const DriverPaths& paths) {
  std::vector<Path> files = LoadedLibraries();
  std::erase_if(
      files, [&](const Path& file) { return file.parent_path() != library.file().parent_path(); });
  files.push_back(library.file());
  files.push_back(paths.dev / "davinci_manager");
  for (const Path& file : files) {
    if (std::string stamp = StampOf(file); !stamp.empty()) stamps_[file] = std::move(stamp);
  }
}

std::string Installation::Change() const {
  for (const auto& [file, stamp] : stamps_) {
    const std::string now = StampOf(file);
    if (now == stamp) continue;
    return fmt::format("the driver's {} has been {}", file.filename().string(),
                       now.empty() ? "removed" : "replaced");
  }
  return "";
}

}  // namespace npud
