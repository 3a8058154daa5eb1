// On an Atlas 200I SoC the driver's library works only while two of its daemons run beside it.
#pragma once

#include <array>

#include "common/driver/driver_paths.h"
#include "common/driver/subprocess.h"

namespace npud {

class SocDaemons {
 public:
  // `folder` holds their programs on such a node. `root` is where their working folders go.
  SocDaemons(Path folder, Path root, std::vector<Path> library_folders)
      : folder_(std::move(folder)),
        root_(std::move(root)),
        libraries_(std::move(library_folders)) {}

  // Starts each one that is installed and not running. Call it from the main thread.
  absl::Status KeepRunning();

 private:
  Path folder_;
  Path root_;
  std::vector<Path> libraries_;
  std::array<std::optional<Subprocess>, 2> running_;
};

}  // namespace npud
