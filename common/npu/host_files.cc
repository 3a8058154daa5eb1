#include "common/npu/host_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "common/base/text.h"

namespace npud {
namespace {

// As many as the kernel follows.
constexpr int kMostLinks = 40;
// Twice the longest tick.
constexpr Duration kClockStep = 20ms;

// Takes the first name off `path`.
std::string PopName(std::string& path) {
  const size_t slash = path.find('/');
  std::string name = path.substr(0, slash);
  path.erase(0, slash == std::string::npos ? slash : slash + 1);
  return name;
}

}  // namespace

Stamps::Stamp Stamps::Of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return {status.st_dev, status.st_ino,
          std::chrono::seconds(status.st_ctim.tv_sec) +
              std::chrono::nanoseconds(status.st_ctim.tv_nsec)};
}

void Stamps::Add(const std::string& path) {
  if (stamps_.contains(path)) return;
  const auto changed = std::get<std::chrono::nanoseconds>(stamps_[path] = Of(path));
  too_recent_ |= abs(std::chrono::system_clock::now().time_since_epoch() - changed) < kClockStep;
}

bool Stamps::Unchanged() const {
  return !too_recent_ && std::ranges::all_of(stamps_, [](const auto& entry) {
    return Of(entry.first) == entry.second;
  });
}

absl::StatusOr<Path> HostFiles::Find(const Path& path) const {
  std::string found = root_;
  while (found.ends_with('/')) found.pop_back();
  const size_t top = found.size();
  std::array<char, PATH_MAX> target;
  int links = 0;
  for (std::string rest = path; !rest.empty();) {
    const std::string name = PopName(rest);
    if (name == ".." && found.size() > top) found.resize(found.rfind('/'));
    if (name.empty() || name == "." || name == "..") continue;
    const size_t folder = found.size();
    Note(found += "/");
    found += name;
    const ssize_t size = readlink(found.c_str(), target.data(), target.size());
    if (size < 0 && errno == EINVAL) continue;
    if (size < 0) return ErrnoError(path.string());
    if (++links > kMostLinks) return absl::ErrnoToStatus(ELOOP, path.string());
    found.resize(target[0] == '/' ? top : folder);
    rest.insert(0, std::string(target.data(), size) + "/");
  }
  return found.empty() ? "/" : found;
}

std::string HostFiles::Read(const Path& file) const {
  const absl::StatusOr<Path> found = Find(file);
  if (!found.ok()) return "";
  Note(*found);
  return ReadFile(*found).value_or("");
}

std::vector<std::string> HostFiles::List(const Path& folder) const {
  const absl::StatusOr<Path> found = Find(folder);
  if (!found.ok()) return {};
  Note(*found / "");
  return NamesIn(*found);
}

std::string HostFiles::InstallRecord(std::string_view key) const {
  for (const std::string& line : SplitList(Read("/etc/ascend_install.info"), '\n')) {
    if (line.starts_with(std::string(key) + "=")) return line.substr(key.size() + 1);
  }
  return "";
}

Path HostFiles::DriverDirectory() const {
  if (driver_setting_ != kUsualDriverDirectory) return driver_setting_;
  const Path recorded =
      (Path(InstallRecord("Driver_Install_Path_Param")) / "driver").lexically_normal();
  const bool elsewhere = recorded != driver_setting_ && recorded.is_absolute();
  return elsewhere && Has(recorded / "lib64") ? recorded : driver_setting_;
}

absl::Status SetLink(const Path& link, const Path& target) {
  std::error_code error;
  if (std::filesystem::read_symlink(link, error) == target) return absl::OkStatus();
  if (symlink(target.c_str(), link.c_str()) == 0) return absl::OkStatus();
  if (errno != EEXIST) return ErrnoError("cannot create " + link.string());
  rmdir(link.c_str());
  const Path draft = link.string() + ".new";
  unlink(draft.c_str());
  if (symlink(target.c_str(), draft.c_str()) != 0 || rename(draft.c_str(), link.c_str()) != 0) {
    return ErrnoError("cannot replace " + link.string());
  }
  return absl::OkStatus();
}

}  // namespace npud
