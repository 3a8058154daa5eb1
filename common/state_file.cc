#include "common/state_file.h"

#include <google/protobuf/message_lite.h>
#include <zlib.h>

#include <cstdio>

#include "common/log.h"

namespace npud {
namespace {

constexpr size_t kLargestFile = size_t{16} << 20U;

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
  const std::string problem = fmt::format("{} is damaged or from a later release; it is kept as {}",
                                          path_.string(), aside.filename().string());
  log::Error("{}", problem);
  return absl::DataLossError(problem);
}

void StateFile::Save(const google::protobuf::MessageLite& state, Worker::Done done) {
  wanted_ = SerializeInOrder(state);
  if (done) waiting_.push_back(std::move(done));
  WriteNext();
}

void StateFile::WriteNext() {
  if (writing_ || (saved() && waiting_.empty())) return;
  Worker::Job job = [] { return absl::OkStatus(); };
  if (!saved()) {
    job = [path = path_, content = Header(*wanted_) + *wanted_] {
      return ReplaceFile(path, content, 0600);
    };
  }
  writing_ = true;
  worker_.Run(std::move(job), [this, bytes = wanted_,
                               waiting = std::exchange(waiting_, {})](const absl::Status& status) {
    writing_ = false;
    status_ = status;
    if (status.ok()) {
      on_disk_ = bytes;
      backoff_.Reset();
    } else {
      on_disk_.reset();
      log::Error("the state is not saved: {}", status);
      retry_ = loop_.After(backoff_.Next(), [this] { WriteNext(); });
    }
    for (const Worker::Done& done : waiting) done(status);
    if (status.ok() || !waiting_.empty()) WriteNext();
  });
}

}  // namespace npud
