#include "common/base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/base/text.h"

namespace npud {
namespace {

absl::Status WriteAndSync(const Fd& file, std::string_view content, mode_t mode, const Path& path) {
  while (!content.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(file.get(), content.data(), content.size()));
    if (written < 0) return ErrnoError("cannot write " + path.string());
    content.remove_prefix(written);
  }
  if (fchmod(file.get(), mode) != 0 || fsync(file.get()) != 0) {
    return ErrnoError("cannot write " + path.string());
  }
  return absl::OkStatus();
}

}  // namespace

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

absl::StatusOr<std::string> ReadFile(const Path& path, size_t limit) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return ErrnoError("cannot read " + path.string());
  std::string content;
  std::array<char, 4096> block{};
  while (content.size() <= limit) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(file.get(), block.data(), block.size()));
    if (size < 0) return ErrnoError("cannot read " + path.string());
    if (size == 0) return content;
    content.append(block.data(), size);
  }
  return absl::OutOfRangeError(path.string() + " is larger than the limit of " +
                               std::to_string(limit) + " bytes");
}

std::string ReadLine(const Path& file) { return std::string(Trim(ReadFile(file).value_or(""))); }

absl::Status ReplaceFile(const Path& path, std::string_view content, mode_t mode) {
  // A fixed name, so that crashes leave at most one behind. O_EXCL follows no planted symlink.
  const Path draft = path.parent_path() / ("." + path.filename().string() + ".new");
  unlink(draft.c_str());
  const Fd file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) return ErrnoError("cannot write " + path.string());
  absl::Status status = WriteAndSync(file, content, mode, path);
  if (status.ok() && rename(draft.c_str(), path.c_str()) != 0) {
    status = ErrnoError("cannot replace " + path.string());
  }
  if (!status.ok()) {
    unlink(draft.c_str());
    return status;
  }
  const Fd folder(open((path.parent_path() / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder || fsync(folder.get()) != 0) return ErrnoError("cannot sync " + path.string());
  return absl::OkStatus();
}

absl::Status MakeDirectories(const Path& path, mode_t mode) {
  Path prefix;
  for (const Path& part : path) {
    prefix /= part;
    if (mkdir(prefix.c_str(), mode) != 0 && errno != EEXIST) {
      return ErrnoError("cannot create " + prefix.string());
    }
  }
  return absl::OkStatus();
}

absl::Status RemoveAll(const Path& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  return absl::ErrnoToStatus(error.value(), "cannot remove " + path.string());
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

bool Exists(const Path& path) { return access(path.c_str(), F_OK) == 0; }

}  // namespace npud
