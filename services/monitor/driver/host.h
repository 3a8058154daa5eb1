// Where the driver's files and the kernel's are. Jobs on other threads keep their own copy.
#pragma once

#include <vector>

#include "common/clock.h"
#include "common/files.h"
#include "common/host_files.h"
#include "common/settings/settings.h"
#include "common/text.h"

namespace npud::monitor {

struct Host {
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

Host HostOf(const Settings& settings);

// The text of a one-line file, as sysfs has them. Empty if it cannot be read.
inline std::string ReadLine(const Path& file) {
  return std::string(Trim(ReadFile(file).value_or("")));
}

// The numbers of the entries that are `stem` and a number, such as "davinci3".
std::vector<int> NumberedEntries(const Path& folder, std::string_view stem);

}  // namespace npud::monitor
