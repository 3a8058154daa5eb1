#include "common/service/state_file.h"

#include <fcntl.h>
#include <google/protobuf/message_lite.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdio>

#include "common/base/log.h"

namespace npud {
namespace {

constexpr size_t kLargestFile = size_t{16} << 20U;
constexpr off_t kRoomToGrow = 64L * 1024;

Fd OpenSpare(const Path& spare) {
  return Fd(open(spare.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
}

// ReplaceFile would fail on a full disk, and a restart would then bring back an older state. Here
// the file takes turns with a spare one, whose space is there already.
absl::Status Store(const Path& path, std::string_view content) {
  const std::string hidden = path.parent_path() / ("." + path.filename().string());
  const Path spare = hidden + ".spare";
  const Path old = hidden + ".old";
  const auto size = static_cast<off_t>(content.size());
  const Fd file = OpenSpare(spare);
  if (file) errno = ENOSPC;  // a short write names no cause
  if (!file || write(file.get(), content.data(), content.size()) != size ||
      ftruncate(file.get(), size) != 0 || fsync(file.get()) != 0) {
    return ErrnoError("cannot write " + path.string());
  }
  unlink(old.c_str());
  const bool had_one = link(path.c_str(), old.c_str()) == 0;
  if (rename(spare.c_str(), path.c_str()) != 0)
    return ErrnoError("cannot replace " + path.string());
  if (had_one) rename(old.c_str(), spare.c_str());
  fallocate(OpenSpare(spare).get(), FALLOC_FL_KEEP_SIZE, 0, size + kRoomToGrow);
  const Fd folder(open((path.parent_path() / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder || fsync(folder.get()) != 0) return ErrnoError("cannot sync " + path.string());
  return absl::OkStatus();
}

}  // namespace

std::string StateFile::Header(std::string_view bytes) const {
  const uLong checksum = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return fmt::format("npud-state {} {:08x}\n", version_, checksum);
}

absl::Status StateFile::Load(google::protobuf::MessageLite& state) {
  const absl::StatusOr<std::string> content = ReadFile(path_, kLargestFile);
  if (absl::IsNotFound(content.status())) return content.status();
  if (content.ok()) {
    std::string bytes = content->substr(content->find('\n') + 1);
    if (*content == Header(bytes) + bytes && state.ParseFromString(bytes)) {
      wanted_ = on_disk_ = std::move(bytes);
      return absl::OkStatus();
    }
  }
  state.Clear();
  const Path aside = path_.string() + ".damaged";
  std::rename(path_.c_str(), aside.c_str());
  const std::string cause = content.ok() ? path_.string() + " is damaged or from a later release"
                                         : MessageOf(content.status());
  const std::string problem = fmt::format("{}; it is kept as {}", cause, aside.filename().string());
  log::Error("{}", problem);
  return absl::DataLossError(problem);
}

void StateFile::Save(const google::protobuf::MessageLite& state, Worker::Done done) {
  wanted_ = SerializeInOrder(state);
  if (done) waiting_.push_back(std::move(done));
  if (!saved() || !waiting_.empty()) write_.Request();
}

Async<> StateFile::Write() {
  const std::optional<std::string> bytes = wanted_;
  const std::vector<Worker::Done> waiting = std::exchange(waiting_, {});
  Worker::Job job = [] { return absl::OkStatus(); };
  if (bytes != on_disk_) {
    job = [path = path_, content = Header(*bytes) + *bytes] { return Store(path, content); };
    on_disk_.reset();
  } else if (waiting.empty()) {
    co_return;
  }
  status_ = co_await Await<absl::Status>([&](const auto& done) { worker_.Run(job, done); });
  if (status_.ok()) {
    on_disk_ = bytes;
    backoff_.Reset();
  } else {
    log::Error("the state is not saved: {}", status_);
    retry_ = loop_.After(backoff_.Next(), [this] { write_.Request(); });
  }
  for (const Worker::Done& done : waiting) done(status_);
}

}  // namespace npud
