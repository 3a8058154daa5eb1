#include "common/testing/scratch_dir.h"

#include <cstdlib>
#include <stdexcept>

namespace npud {

ScratchDir::ScratchDir() {
  std::string pattern = "/tmp/npud-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  path_ = pattern;
}

ScratchDir::~ScratchDir() { RemoveAll(path_).IgnoreError(); }

Path ScratchDir::Write(const Path& relative, std::string_view content) const {
  Path file = path_ / relative;
  absl::Status status = MakeDirectories(file.parent_path());
  if (status.ok()) status = ReplaceFile(file, content);
  if (!status.ok()) throw std::runtime_error(MessageOf(status));
  return file;
}

}  // namespace npud
