#include "services/monitor/driver/library.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>
#include <vector>

namespace npud::monitor {
namespace {

absl::StatusOr<Path> TrustedPath(const Path& path) {
  std::error_code error;
  Path resolved = std::filesystem::canonical(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), path.string());
  // In a user namespace root may have another number; whoever owns "/" is all-powerful anyway.
  std::optional<uid_t> superuser;
  Path prefix;
  for (const Path& part : resolved) {
    prefix /= part;
    struct stat status{};
    if (lstat(prefix.c_str(), &status) != 0) return ErrnoError(prefix.string());
    if (!superuser) superuser = status.st_uid;
    const bool sticky = S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX) != 0;
    const bool owned =
        status.st_uid == 0 || status.st_uid == superuser || status.st_uid == geteuid();
    if (!owned || ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0 && !sticky)) {
      return absl::PermissionDeniedError(
          fmt::format("another user {} {}", owned ? "may write" : "owns", prefix.string()));
    }
  }
  return resolved;
}

}  // namespace

absl::StatusOr<Path> TrustedFile(const Path& file) {
  absl::StatusOr<Path> trusted = TrustedPath(file);
  // If it is a symlink, whoever may write its folder chooses the target.
  if (const absl::Status folder = TrustedPath(file.parent_path()).status();
      trusted.ok() && !folder.ok()) {
    trusted = folder;
  }
  if (!absl::IsPermissionDenied(trusted.status())) return trusted;
  return WithContext("refusing " + file.string(), trusted.status());
}

absl::StatusOr<Library> Library::Load(const std::string& name, std::span<const Path> folders) {
  absl::Status refusal;
  std::vector<std::string> searched;
  for (const Path& folder : folders) {
    searched.push_back(folder.string());
    if (!Exists(folder / name)) continue;
    const absl::StatusOr<Path> file = TrustedFile(folder / name);
    refusal.Update(file.status());
    if (!file.ok()) continue;
    if (void* handle = dlopen(file->c_str(), RTLD_LAZY | RTLD_GLOBAL)) {
      return Library(handle, folder / name);
    }
    refusal.Update(absl::FailedPreconditionError(dlerror()));  // NOLINT(concurrency-mt-unsafe)
  }
  if (!refusal.ok()) return refusal;
  return absl::NotFoundError(
      fmt::format("{} is in none of {} (see driver.directory)", name, fmt::join(searched, ", ")));
}

void* Library::Address(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace npud::monitor
