#include "services/monitor/driver/host.h"

namespace npud::monitor {

Host HostOf(const Settings& settings) {
  const auto& driver = settings.driver;
  Host host{driver.directory.local, {},
            driver.dev.local,       driver.sys.local,
            driver.proc.local,      driver.nic_mapping_file.local,
            driver.call_timeout};
  for (const HostPath& folder : driver.library_path) host.library_folders.push_back(folder.local);
  for (const char* folder : {"lib64", "lib64/driver", "lib64/common"}) {
    host.library_folders.push_back(host.driver / folder);
  }
  for (const char* folder : {"usr/local/dcmi", "usr/lib64"}) {
    host.library_folders.push_back(settings.host_root / folder);
  }
  return host;
}

std::vector<int> NumberedEntries(const Path& folder, std::string_view stem) {
  std::vector<int> numbers;
  for (const std::string& name : NamesIn(folder)) {
    if (!name.starts_with(stem)) continue;
    if (const auto number = ParseInteger<int>(name.substr(stem.size()))) numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace npud::monitor
