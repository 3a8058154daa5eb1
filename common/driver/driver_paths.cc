#include "common/driver/driver_paths.h"

namespace npud {

DriverPaths DriverPathsOf(const Settings& settings) {
  const auto& driver = settings.driver;
  const Path links = settings.host_root / "run/npud-driver";
  DriverPaths paths{.files = HostFiles(settings),
                    .driver = links,
                    .library_folders = {links / "lib64"},
                    .dev = driver.dev.local,
                    .sys = driver.sys.local,
                    .proc = driver.proc.local,
                    .nic_mapping_file = driver.nic_mapping_file.local,
                    .call_timeout = driver.call_timeout};
  for (const HostPath& folder : driver.library_path) paths.library_path.push_back(folder.on_host);
  return paths;
}

std::vector<int> NumberedEntries(const Path& folder, std::string_view stem) {
  std::vector<int> numbers;
  for (const std::string& name : NamesIn(folder)) {
    if (!name.starts_with(stem)) continue;
    if (const auto number = ParseInteger<int>(name.substr(stem.size()))) numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace npud
