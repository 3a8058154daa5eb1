// A folder that lives as long as a test. Its path is short enough to hold Unix sockets, which
// Bazel's TEST_TMPDIR is not.
#pragma once

#include <string_view>

#include "common/files.h"

namespace npud {

class ScratchDir {
 public:
  ScratchDir();
  ScratchDir(const ScratchDir&) = delete;
  ScratchDir& operator=(const ScratchDir&) = delete;
  ~ScratchDir();

  const Path& path() const { return path_; }
  Path operator/(const Path& relative) const { return path_ / relative; }

  // Writes the file, with any missing folders, and returns its full path.
  Path Write(const Path& relative, std::string_view content = "") const;

 private:
  Path path_;
};

}  // namespace npud
