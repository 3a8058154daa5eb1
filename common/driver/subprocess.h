// Runs the driver's programs. A child has a bare environment and dies with the thread that
// started it.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/files.h"

namespace npud {

struct Account {
  uid_t user;
  gid_t group;
  std::vector<gid_t> other_groups;
};

struct Program {
  Path file;
  std::vector<std::string> arguments;
  std::vector<Path> library_folders;
  // Ours if absent.
  std::optional<Account> account;
};

// Owns a process: kills and reaps it when destroyed.
class Subprocess {
 public:
  // Its standard output goes to `output`, or nowhere. Refuses a file that is not trusted.
  static absl::StatusOr<Subprocess> Start(const Program& program, int output = -1);

  Subprocess(Subprocess&& other) noexcept : pid_(std::exchange(other.pid_, 0)) {}
  Subprocess& operator=(Subprocess&& other) noexcept {
    std::swap(pid_, other.pid_);
    return *this;
  }
  ~Subprocess();

  // The wait status, once it has ended. Tells it only once.
  std::optional<int> Reap();

 private:
  explicit Subprocess(pid_t pid) : pid_(pid) {}

  pid_t pid_;
};

// Blocks until it has ended well, and returns its output of at most 1 MiB.
absl::StatusOr<std::string> RunProgram(const Program& program, Duration timeout);

}  // namespace npud
