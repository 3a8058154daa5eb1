// Tells whether the driver that this process has loaded is still the one that is installed.
#pragma once

#include <map>

#include "common/driver/driver_paths.h"
#include "common/driver/library.h"

namespace npud {

class Installation {
 public:
  // Notes the library, those that were loaded with it, and the driver's own device node.
  Installation(const Library& library, const DriverPaths& paths);

  // Such as "the driver's libdcmi.so has been removed". Empty while nothing has changed.
  std::string Change() const;

 private:
  std::map<Path, std::string> stamps_;
};

}  // namespace npud
