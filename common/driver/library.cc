#include "common/driver/library.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

namespace npud {
namespace {

absl::Status CheckOwnerAndMode(const Path& path, std::optional<uid_t> also) {
  struct stat status{};
  struct stat top{};
  if (lstat(path.c_str(), &status) != 0 || stat("/", &top) != 0) return ErrnoError(path.string());
  // In a user namespace root may have another number; whoever owns "/" is all-powerful anyway.
  const uid_t owner = status.st_uid;
  const bool owned = owner == 0 || owner == top.st_uid || owner == geteuid() || owner == also;
  const bool sticky = S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX) != 0;
  if (owned && ((status.st_mode & (S_IWGRP | S_IWOTH)) == 0 || sticky)) return absl::OkStatus();
  return absl::PermissionDeniedError(
      fmt::format("another user {} {}", owned ? "may write" : "owns", path.string()));
}

absl::StatusOr<Path> TrustedPath(const Path& path, std::optional<uid_t> also) {
  std::error_code error;
  Path resolved = std::filesystem::canonical(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), path.string());
  for (Path step = resolved;; step = step.parent_path()) {
    RETURN_IF_ERROR(CheckOwnerAndMode(step, also));
    if (Exists(step / "lib64") || !step.has_relative_path()) return resolved;
  }
}

}  // namespace

absl::StatusOr<Path> TrustedFile(const Path& file, std::optional<uid_t> also) {
  absl::StatusOr<Path> trusted = TrustedPath(file, also);
  // Whoever may write a symlink's folder chooses its target.
  if (std::error_code error; trusted.ok() && is_symlink(file, error)) {
    if (const auto folder = TrustedPath(file.parent_path(), also); !folder.ok()) trusted = folder;
  }
  if (!absl::IsPermissionDenied(trusted.status())) return trusted;
  return WithContext("refusing " + file.string(), trusted.status());
}

absl::StatusOr<Library> Library::Load(const std::string& name, std::span<const Path> folders) {
  for (const Path& folder : folders) {
    const Path file = folder / name;
    if (!Exists(file)) continue;
    if (void* handle = dlopen(file.c_str(), RTLD_LAZY | RTLD_GLOBAL)) return Library(handle, file);
    return absl::FailedPreconditionError(dlerror());  // NOLINT(concurrency-mt-unsafe)
  }
  return absl::NotFoundError(
      fmt::format("{} is not among the driver's libraries (see driver.directory)", name));
}

void* Library::Address(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace npud
