#include "services/supervisor/process/service_process.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "services/supervisor/process/run_service.h"

namespace npud::supervisor {
namespace {

constexpr Duration kGracePeriod = 3s;

std::string DescribeExit(int status) {
  if (WIFEXITED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  const char* name = sigabbrev_np(WTERMSIG(status));
  return fmt::format("was killed by SIG{}", name ? name : "RT");
}

}  // namespace

ServiceProcess::ServiceProcess(Loop& loop, const Settings& settings, const std::string& name)
    : loop_(loop), settings_(settings), client_(loop, SocketOf(settings, name)) {
  state_.set_name(name);
}

absl::Status ServiceProcess::Spawn() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return ErrnoError("cannot make a pipe");
  heartbeat_ = Fd(ends[0]);
  const Fd beats(ends[1]);

  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&files);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup release = [&] {
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
  };
  posix_spawn_file_actions_adddup2(&files, beats.get(), kHeartbeatFd);
  posix_spawn_file_actions_addclosefrom_np(&files, kHeartbeatFd + 1);
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int signal : kServiceSignals) sigaddset(&blocked, signal);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  // A process group of its own, so that whatever it starts ends with it.
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

  const Path file = ResolvedSettingsFile(settings_);
  const std::array<const char*, 6> arguments = {"npud", "serve", state_.name().c_str(), "-config",
                                                file.c_str()};
  pid_t pid = 0;
  const int error = posix_spawn(&pid, "/proc/self/exe", &files, &attributes,
                                const_cast<char* const*>(arguments.data()), environ);
  state_.set_pid(error == 0 ? pid : 0);
  return absl::ErrnoToStatus(error, "cannot be started");
}

void ServiceProcess::Start() {
  timer_.Cancel();
  if (state_.started_ms() != 0) state_.set_restarts(state_.restarts() + 1);
  state_.set_started_ms(UnixMillis());
  started_ = loop_.now();
  missed_heartbeats_ = 0;
  const absl::Status spawned = Spawn();
  problem_ = MessageOf(spawned);
  if (!spawned.ok()) {
    log::Error("{} {}", state_.name(), problem_);
    StartAfter(0ms);
    return;
  }
  for (const Task& done : std::exchange(on_restarted_, {})) done();
}

void ServiceProcess::StartAfter(Duration lifetime) {
  timer_ = loop_.After(policy_.DelayAfter(lifetime), [this] { Start(); });
}

void ServiceProcess::Restart(Task done) {
  if (stopping_) return;
  on_restarted_.push_back(std::move(done));
  if (state_.pid() == 0) {
    Start();
  } else {
    Terminate();
  }
}

void ServiceProcess::Stop(Task done) {
  stopping_ = true;
  if (state_.pid() == 0) {
    timer_ = loop_.After(0ms, std::move(done));
    return;
  }
  on_stopped_ = std::move(done);
  terminating_ = false;
  Terminate();
}

void ServiceProcess::Terminate() {
  if (std::exchange(terminating_, true)) return;
  Signal(SIGTERM);
  timer_ = loop_.After(kGracePeriod, [this] {
    Signal(SIGKILL);
    if (stopping_) timer_ = loop_.After(kGracePeriod, std::exchange(on_stopped_, [] {}));
  });
}

void ServiceProcess::Signal(int signal) const {
  if (state_.pid() != 0) kill(state_.pid(), signal);
}

void ServiceProcess::OnExit(int status) {
  kill(-state_.pid(), SIGKILL);
  state_.set_pid(0);
  problem_ = DescribeExit(status);
  if (stopping_) {
    timer_.Cancel();
    std::exchange(on_stopped_, [] {})();
  } else if (std::exchange(terminating_, false)) {
    Start();
  } else {
    StartAfter(std::chrono::duration_cast<Duration>(loop_.now() - started_));
    if (status != 0) log::Error("{} {}; restarting it", state_.name(), problem_);
  }
}

void ServiceProcess::CheckHeartbeat() {
  if (state_.pid() == 0) return;
  std::array<char, 256> beats{};
  // Counted in the supervisor's own ticks, so that freezing the whole pod kills nothing.
  missed_heartbeats_ =
      read(heartbeat_.get(), beats.data(), beats.size()) > 0 ? 0 : missed_heartbeats_ + 1;
  if (missed_heartbeats_ != kHeartbeatsPerTimeout) return;
  log::Error("{} has made no progress within stallTimeout; killing it", state_.name());
  Signal(SIGKILL);
}

bool ServiceProcess::unkillable() const {
  return state_.pid() != 0 && missed_heartbeats_ > kHeartbeatsPerTimeout;
}

}  // namespace npud::supervisor
