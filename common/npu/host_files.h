// The host's files, as a container sees them under `driver.root`.
//
// The kernel would follow an absolute symlink there to the container's own root. These functions
// follow it as the host does.
#pragma once

#include <map>
#include <tuple>

#include "common/settings/settings.h"

namespace npud {

inline constexpr std::string_view kUsualDriverDirectory = "/usr/local/Ascend/driver";

// Tells, with one call for each, whether some files and folders are as they were.
class Stamps {
 public:
  void Add(const std::string& path);
  // False for ever if one had changed just before it was added: a second change within the same
  // tick of the kernel's clock would leave no mark.
  bool Unchanged() const;

 private:
  // Device, inode, and the time of the last change.
  using Stamp = std::tuple<dev_t, ino_t, std::chrono::nanoseconds>;
  static Stamp Of(const std::string& path);

  std::map<std::string, Stamp> stamps_;
  bool too_recent_ = false;
};

class HostFiles {
 public:
  // Everything that the answers depend on is added to `stamps`, if given.
  explicit HostFiles(const Settings& settings, Stamps* stamps = nullptr)
      : root_(settings.driver.root.local),
        driver_setting_(settings.driver.directory.on_host),
        stamps_(stamps) {}

  // Where this process finds the host's `path`, with no symlink left below the root.
  absl::StatusOr<Path> Find(const Path& path) const;
  bool Has(const Path& path) const { return Find(path).ok(); }
  // Empty if it cannot be read.
  std::string Read(const Path& file) const;
  std::vector<std::string> List(const Path& folder) const;

  // What the driver's installer recorded, such as "UserName". Empty if it did not.
  std::string InstallRecord(std::string_view key) const;
  // On the host. If `driver.directory` is the usual one, an --install-path in the record wins.
  Path DriverDirectory() const;

 private:
  void Note(const std::string& path) const {
    if (stamps_ != nullptr) stamps_->Add(path);
  }

  Path root_;
  Path driver_setting_;
  Stamps* stamps_;
};

// Makes `link` lead to `target`, in one step if it is a link already. Replaces a file or an
// empty folder too.
absl::Status SetLink(const Path& link, const Path& target);

}  // namespace npud
