#include "services/monitor/driver/host.h"

#include <algorithm>

namespace npud::monitor {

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
