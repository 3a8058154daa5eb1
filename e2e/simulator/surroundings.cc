#include "e2e/simulator/surroundings.h"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>

#include "e2e/simulator/shared_node.h"

namespace npud::sim {
namespace {

namespace fs = std::filesystem;

bool IsOwnRoot(const fs::path& root) { return !root.has_relative_path(); }

bool HasLine(const fs::path& file, std::string_view with,
             std::initializer_list<std::string_view> and_one_of) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    const auto has = [&](std::string_view text) { return line.find(text) != std::string::npos; };
    if (has(with) && std::ranges::any_of(and_one_of, has)) return true;
  }
  return false;
}

}  // namespace

bool InContainer(const fs::path& root) {
  if (fs::exists(root / kContainerMark)) return true;
  if (HasLine(root / "proc/self/cgroup", "", {"docker-", "docker/"})) return true;
  return (CanRun(root, "/bin/mount") || CanRun(root, "/usr/bin/mount")) && CanRun(root, "grep") &&
         HasLine(root / "proc/self/mounts", " / ",
                 {"isulad", "docker", "containers", "containerd"});
}

bool IsUnprivileged(const fs::path& root) { return IsOwnRoot(root) && geteuid() != 0; }

bool CanRun(const fs::path& root, std::string_view name) {
  const auto is_program = [&](const fs::path& path) {
    return access((root / path.relative_path()).c_str(), X_OK) == 0;
  };
  if (!is_program("/bin/sh")) return false;
  if (name.starts_with('/')) return is_program(name);
  const char* path = IsOwnRoot(root) ? getenv("PATH") : nullptr;  // NOLINT(concurrency-mt-unsafe)
  std::istringstream folders(path ? path : "/usr/bin:/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (is_program(fs::path(folder) / name)) return true;
  }
  return false;
}

}  // namespace npud::sim
