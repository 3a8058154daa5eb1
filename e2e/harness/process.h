// Running other programs. Of this process's environment they get only PATH and ASAN_OPTIONS.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "common/base/files.h"

namespace npud::e2e {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second);

// Empty if it is not set.
std::string Variable(const char* name);

// A program in the background. It is killed with this object.
class Process {
 public:
  // Both output streams are appended to `output`. `input` is a descriptor, or -1 for none.
  Process(const Words& command, const Path& output, int input = -1);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  void Signal(int signal) const;
  // The exit status, or 128 and the signal; nothing while it runs.
  std::optional<int> Status();
  // Runs TestLoop() meanwhile.
  int Wait();

 private:
  pid_t pid_ = 0;
  std::optional<int> status_;
};

struct Outcome {
  int status;
  // Standard output and standard error together.
  std::string output;
};

Outcome Run(const Words& command, const std::string& input = "");

// The output without blanks at its ends. Throws if the command fails.
std::string Check(const Words& command, const std::string& input = "");

// Names the first of the programs that is not on PATH; empty if all are.
std::string MissingProgram(const Words& programs);

// What /proc says of a process, in the file's own unit: FieldOf(pid, "status", "Threads").
int64_t FieldOf(pid_t pid, const std::string& file, const std::string& name);

// Whether it exists and is no zombie.
bool IsAlive(pid_t pid);

}  // namespace npud::e2e
