// Reading and writing whole files. Errors name the path; a missing file is kNotFound.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/status.h"

namespace npud {

using Path = std::filesystem::path;

// Owns a file descriptor.
class Fd {
 public:
  explicit Fd(int fd = -1) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

// Refuses a file of more than `limit` bytes without reading the rest.
absl::StatusOr<std::string> ReadFile(const Path& path, size_t limit = size_t{1} << 20U);

// The text of a one-line file, as sysfs has them. Empty if it cannot be read.
std::string ReadLine(const Path& file);

// Replaces the file in one step: a reader, even after a power cut, sees the old content or the new.
// A symlink at `path` is replaced, never followed. Waits for the disk, so keep it off the loop.
absl::Status ReplaceFile(const Path& path, std::string_view content, mode_t mode = 0644);

// Creates the folder and any missing parents.
absl::Status MakeDirectories(const Path& path, mode_t mode = 0755);

// Removes a file or a whole folder, without following symlinks. A missing one is no error.
absl::Status RemoveAll(const Path& path);

// Sorted. Empty if the folder cannot be read, and never an exception.
std::vector<std::string> NamesIn(const Path& folder);

bool Exists(const Path& path);

}  // namespace npud
