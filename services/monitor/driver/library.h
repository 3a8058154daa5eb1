// Finds the driver's libraries and programs, and runs none that another user could have replaced:
// the monitor is privileged.
#pragma once

#include <span>

#include "common/files.h"

namespace npud::monitor {

// The resolved path, if the file and every folder above it belong to root or to this user, and
// nobody else may write them. A sticky folder such as /tmp may be writable: nobody else can replace
// our entries in it.
absl::StatusOr<Path> TrustedFile(const Path& file);

// A library that stays loaded for good, because its threads cannot be stopped.
class Library {
 public:
  // From the first of `folders` that has a trusted file of that name. kNotFound if none has any.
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

}  // namespace npud::monitor

// The function of that name in abi.h, from `library`.
#define NPUD_DRIVER_SYMBOL(library, name) (library).Find<decltype(dcmi::name)>(#name)
