#include "services/monitor/driver/host.h"

#include <algorithm>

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

std::vector<std::string> NamesIn(const Path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename().string());
  }
  std::ranges::sort(names);
  return names;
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
