// Where the driver's files and the kernel's are. Jobs on other threads keep their own copy.
#pragma once

#include <vector>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/npu/host_files.h"
#include "common/settings/settings.h"

namespace npud {

struct DriverPaths {
  HostFiles files;
  // On the host, and searched first.
  std::vector<Path> library_path;
  // The driver's lib64, tools and topo, once LinkDriver has gathered them.
  Path driver;
  std::vector<Path> library_folders;
  Path dev;
  Path sys;
  Path proc;
  Path nic_mapping_file;
  Duration call_timeout;
};

DriverPaths DriverPathsOf(const Settings& settings);

// The numbers of the entries that are `stem` and a number, such as "davinci3".
std::vector<int> NumberedEntries(const Path& folder, std::string_view stem);

}  // namespace npud
