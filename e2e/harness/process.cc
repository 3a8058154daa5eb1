#include "e2e/harness/process.h"

#include <absl/strings/str_join.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <stdexcept>

#include "common/base/text.h"
#include "e2e/harness/wait.h"

namespace npud::e2e {
namespace {

constexpr Duration kLongestRun = 10min;

Path PathOf(const Fd& file) { return fmt::format("/proc/{}/fd/{}", getpid(), file.get()); }

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string Variable(const char* name) {
  const char* value = secure_getenv(name);
  return value ? value : "";
}

Process::Process(const Words& command, const Path& output, int input) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (input < 0) {
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  } else {
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  }
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output.c_str(),
                                   O_WRONLY | O_CREAT | O_APPEND, 0644);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  std::string path = "PATH=" + Variable("PATH") + ":/usr/sbin:/sbin";
  std::string sanitizers = "ASAN_OPTIONS=" + Variable("ASAN_OPTIONS");
  const std::array<char*, 3> environment = {path.data(), sanitizers.data(), nullptr};
  const int error =
      posix_spawnp(&pid_, arguments[0], &files, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), command[0]);
}

Process::~Process() {
  if (status_) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Process::Signal(int signal) const {
  if (!status_) kill(pid_, signal);
}

std::optional<int> Process::Status() {
  if (int status = 0; !status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return status_;
}

int Process::Wait() {
  if (Status()) return *status_;
  const Fd exit(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
  const Handle wake = TestLoop().OnReadable(exit.get(), [] {});
  if (!TestLoop().RunUntil([&] { return Status().has_value(); }, kLongestRun)) {
    throw std::runtime_error("a program does not end");
  }
  return *status_;
}

Outcome Run(const Words& command, const std::string& input) {
  const Fd in(memfd_create("input", MFD_CLOEXEC));
  const Fd out(memfd_create("output", MFD_CLOEXEC));
  if (std::cmp_not_equal(pwrite(in.get(), input.data(), input.size(), 0), input.size())) {
    throw std::runtime_error("cannot buffer a program's input");
  }
  const int status = Process(command, PathOf(out), in.get()).Wait();
  return {status, ReadFile(PathOf(out), size_t{1} << 30U).value()};
}

std::string Check(const Words& command, const std::string& input) {
  const Outcome outcome = Run(command, input);
  if (outcome.status == 0) return std::string(Trim(outcome.output));
  throw std::runtime_error(fmt::format("`{}` exited with {}: {}", absl::StrJoin(command, " "),
                                       outcome.status, outcome.output));
}

std::string MissingProgram(const Words& programs) {
  for (const std::string& program : programs) {
    if (Run({"sh", "-c", "command -v $0", program}).status != 0)
      return program + " is missing; run ./dev setup";
  }
  return "";
}

int64_t FieldOf(pid_t pid, const std::string& file, const std::string& name) {
  for (const std::string& line :
       SplitList(ReadFile(fmt::format("/proc/{}/{}", pid, file)).value(), '\n')) {
    if (line.starts_with(name + ":")) return std::stoll(line.substr(name.size() + 1));
  }
  throw std::runtime_error(fmt::format("no {} in /proc/{}/{}", name, pid, file));
}

bool IsAlive(pid_t pid) {
  const absl::StatusOr<std::string> status = ReadFile(fmt::format("/proc/{}/status", pid));
  return status.ok() && status->find("State:\tZ") == std::string::npos;
}

}  // namespace npud::e2e
