// Finds the driver's libraries and programs, and runs none that another user could have replaced:
// the monitor is privileged.
#pragma once

#include <optional>
#include <span>

#include "common/base/files.h"

namespace npud {

// The resolved path, if the file and the folders above it belong to root, to this user or to
// `also`, and nobody else may write them. A sticky folder such as /tmp may be writable: nobody else
// can replace our entries in it.
//
// The check ends at the top of the installation, which is the first folder that has a lib64. The
// installer accepts any mode above it, and the host runs the driver's scripts from there as root.
absl::StatusOr<Path> TrustedFile(const Path& file, std::optional<uid_t> also = {});

// A library that stays loaded for good, because its threads cannot be stopped.
class Library {
 public:
  // From the first of `folders` that has it, or kNotFound. They hold only trusted files: see
  // LinkDriver.
  static absl::StatusOr<Library> Load(const std::string& name, std::span<const Path> folders);

  // Where it was loaded from.
  const Path& file() const { return file_; }

  // Null if the library is too old to have it.
  template <typename Function>
  Function* Find(const char* symbol) const {
    return reinterpret_cast<Function*>(Address(symbol));
  }

 private:
  Library(void* handle, Path file) : handle_(handle), file_(std::move(file)) {}
  void* Address(const char* symbol) const;

  void* handle_;
  Path file_;
};

}  // namespace npud

// The function of that name in abi.h, from `library`.
#define NPUD_DRIVER_SYMBOL(library, name) (library).Find<decltype(dcmi::name)>(#name)
