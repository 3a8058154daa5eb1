#include "common/driver/subprocess.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "common/driver/library.h"

namespace npud {
namespace {

constexpr size_t kMostOutput = size_t{1} << 20U;
constexpr int kCannotRun = 127;

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Raw calls, because libc's would signal threads that a forked child does not have.
bool Become(const Account& account) {
  return syscall(SYS_setgroups, account.other_groups.size(), account.other_groups.data()) == 0 &&
         syscall(SYS_setgid, account.group) == 0 && syscall(SYS_setuid, account.user) == 0;
}

// Between fork and exec: nothing here may allocate or lock.
[[noreturn]] void Exec(const Program& program, pid_t parent, int output, char** arguments,
                       char** environment) {
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  const int null = open("/dev/null", O_RDWR);
  dup2(null, STDIN_FILENO);
  dup2(output < 0 ? null : output, STDOUT_FILENO);
  dup2(null, STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  // A change of user clears the death signal, so that comes second.
  if ((!program.account || Become(*program.account)) && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
      getppid() == parent) {
    execve(arguments[0], arguments, environment);
  }
  _exit(kCannotRun);
}

}  // namespace

absl::StatusOr<Subprocess> Subprocess::Start(const Program& program, int output) {
  const auto owner = program.account ? std::optional(program.account->user) : std::nullopt;
  ASSIGN_OR_RETURN(const Path file, TrustedFile(program.file, owner));
  std::vector<std::string> arguments = program.arguments;
  arguments.insert(arguments.begin(), file.string());
  std::string libraries;
  for (const Path& folder : program.library_folders) {
    if (TrustedFile(folder).ok()) libraries += (libraries.empty() ? "" : ":") + folder.string();
  }
  std::vector<std::string> environment = {"PATH=/usr/sbin:/usr/bin:/sbin:/bin",
                                          "LD_LIBRARY_PATH=" + libraries};
  std::vector<char*> argv = Pointers(arguments);
  std::vector<char*> envp = Pointers(environment);
  const pid_t parent = getpid();
  const pid_t pid = _Fork();
  if (pid < 0) return ErrnoError("cannot start " + file.string());
  if (pid == 0) Exec(program, parent, output, argv.data(), envp.data());
  return Subprocess(pid);
}

Subprocess::~Subprocess() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

std::optional<int> Subprocess::Reap() {
  int status = 0;
  if (pid_ == 0 || waitpid(pid_, &status, WNOHANG) == 0) return std::nullopt;
  pid_ = 0;
  return status;
}

absl::StatusOr<std::string> RunProgram(const Program& program, Duration timeout) {
  const std::string name = program.file.filename().string();
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoError("cannot run " + name);
  const Fd reader(ends[0]);
  ASSIGN_OR_RETURN(Subprocess child, Subprocess::Start(program, Fd(ends[1]).get()));

  const Instant deadline = SteadyClock::now() + timeout;
  std::string output;
  for (bool open = true; SteadyClock::now() < deadline;) {
    if (!open) {  // it ends a moment after it closes its output
      if (const std::optional<int> status = child.Reap()) {
        if (*status == 0) return output;
        return absl::InternalError(fmt::format("{} failed (wait status {})", name, *status));
      }
      std::this_thread::sleep_for(1ms);
      continue;
    }
    pollfd readable{reader.get(), POLLIN};
    if (poll(&readable, 1,
             static_cast<int>(std::max<int64_t>((deadline - SteadyClock::now()) / 1ms, 1))) <= 0)
      continue;
    std::array<char, 4096> buffer;
    const ssize_t size = read(reader.get(), buffer.data(), buffer.size());
    open = size != 0;
    if (size > 0) output.append(buffer.data(), size);
    if (output.size() > kMostOutput) return absl::OutOfRangeError(name + " printed over 1 MiB");
  }
  return absl::DeadlineExceededError(name + " did not end in time");
}

}  // namespace npud
