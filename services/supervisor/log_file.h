// Copies all that this process and its children print to a rotating file as well.
#pragma once

#include <thread>

#include "common/settings/settings.h"

namespace npud::supervisor {

class LogFile {
 public:
  LogFile() = default;
  LogFile(const LogFile&) = delete;
  LogFile& operator=(const LogFile&) = delete;
  // Writes out what has been printed so far.
  ~LogFile();

  // Does nothing if the settings name no file. Refuses one that another user owns or could have
  // redirected by a symlink.
  absl::Status Start(const Settings& settings);

 private:
  Fd console_;
  Fd errors_;
  Fd stop_;
  std::thread copier_;
};

}  // namespace npud::supervisor
