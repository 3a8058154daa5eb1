// The host's files, as a container sees them under `driver.root`.
//
// The kernel would follow an absolute symlink there to the container's own root. These functions
// follow it as the host does.
#pragma once

#include "common/settings/settings.h"

namespace npud {

inline constexpr std::string_view kUsualDriverDirectory = "/usr/local/Ascend/driver";

class HostFiles {
 public:
  explicit HostFiles(const Settings& settings)
      : root_(settings.driver.root.local), driver_setting_(settings.driver.directory.on_host) {}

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
  Path root_;
  Path driver_setting_;
};

// Makes `link` lead to `target`, in one step if it is a link already. Replaces a file or an
// empty folder too.
absl::Status SetLink(const Path& link, const Path& target);

}  // namespace npud
