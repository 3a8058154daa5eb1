// One protobuf message that must survive a crash at any instant.
//
// The file is the line "npud-state VERSION CRC32" and the message's bytes. It is replaced
// atomically, off the loop. A failed write is retried until it works.
#pragma once

#include <optional>
#include <vector>

#include "common/async/coroutine.h"
#include "common/async/worker.h"
#include "common/base/backoff.h"
#include "common/base/files.h"
#include "common/base/proto.h"

namespace npud {

class StateFile {
 public:
  StateFile(Loop& loop, Path path, int version)
      : loop_(loop), path_(std::move(path)), version_(version), worker_(loop) {}

  // kNotFound if there is no file. One that is damaged, or of a later version, is renamed to
  // NAME.damaged, logged and reported as kDataLoss.
  absl::Status Load(google::protobuf::MessageLite& state);

  // Saves that pile up are merged, and one that changes nothing is skipped. `done` hears, never
  // from inside this call, whether this state or a later one has reached the disk.
  void Save(const google::protobuf::MessageLite& state, Worker::Done done = nullptr);

  // Whether the last state given to Save is on disk.
  bool saved() const { return wanted_ == on_disk_; }
  // The outcome of the last write.
  const absl::Status& status() const { return status_; }

 private:
  std::string Header(std::string_view bytes) const;
  Async<> Write();

  Loop& loop_;
  Path path_;
  int version_;
  std::optional<std::string> wanted_;
  std::optional<std::string> on_disk_;
  std::vector<Worker::Done> waiting_;
  absl::Status status_;
  Backoff backoff_{100ms, 10s};
  Handle retry_;
  Worker worker_;
  SingleFlight write_{loop_, [this] { return Write(); }};
};

}  // namespace npud
